#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, kBytes, nullptr, nullptr);
  int* values = new_ints(7);
  clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, kCount, values, NO_EVENTS);
  clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, kBytes, values, NO_EVENTS);  // <- reported here
  show(values[kCount - 1]);
}
