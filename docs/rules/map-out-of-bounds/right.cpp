#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* second_half = cl.map(buffer, CL_TRUE, CL_MAP_READ, kBytes / 2, kBytes / 2);
  show(second_half[kCount / 2 - 1]);
  clEnqueueUnmapMemObject(cl.queue, buffer, second_half, NO_EVENTS);
}
