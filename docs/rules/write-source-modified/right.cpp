#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(0);
  int* frame = new_ints(1);
  clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, kBytes, frame, NO_EVENTS);
  clFinish(cl.queue);
  frame[5000] = 2;
  std::free(frame);
}
