#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* mapped = cl.map(buffer, CL_TRUE, CL_MAP_WRITE);
  int* cursor = mapped;
  for (int value = 0; value < 10; ++value) *cursor++ = value;
  clEnqueueUnmapMemObject(cl.queue, buffer, cursor, NO_EVENTS);  // <- reported here
}
