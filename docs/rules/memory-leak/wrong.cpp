#include "../example.h"

int main() {
  Example cl;
  for (int step = 0; step < 500; ++step) {
    cl_mem scratch = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, 64, nullptr, nullptr);  // <- reported here
    clEnqueueWriteBuffer(cl.queue, scratch, CL_TRUE, 0, sizeof step, &step, NO_EVENTS);
  }
}
