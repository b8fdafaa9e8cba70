#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* second_quarter = cl.map(buffer, CL_TRUE, CL_MAP_READ, kBytes / 4, kBytes / 4);
  show(second_quarter[kCount / 2 - 1]);  // <- reported here
  clEnqueueUnmapMemObject(cl.queue, buffer, second_quarter, NO_EVENTS);
}
