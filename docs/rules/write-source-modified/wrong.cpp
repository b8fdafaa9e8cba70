#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(0);
  int* frame = new_ints(1);
  clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, kBytes, frame, NO_EVENTS);
  frame[5000] = 2;  // <- reported here
  clFinish(cl.queue);
  std::free(frame);
}
