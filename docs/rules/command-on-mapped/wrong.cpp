#include "../example.h"

int main() {
  Example cl;
  cl_mem input = cl.new_buffer(7);
  cl_mem output = cl.new_buffer(0);
  int* mapped = cl.map(input, CL_TRUE, CL_MAP_WRITE);
  mapped[0] = 8;
  clEnqueueCopyBuffer(cl.queue, input, output, 0, 0, kBytes, NO_EVENTS);  // <- reported here
  clEnqueueUnmapMemObject(cl.queue, input, mapped, NO_EVENTS);
}
