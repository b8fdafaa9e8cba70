#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(0);
  void* zeros = std::calloc(1, 4096);
  clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, 4096, zeros, NO_EVENTS);
  std::free(zeros);  // <- reported here
  clFinish(cl.queue);
}
