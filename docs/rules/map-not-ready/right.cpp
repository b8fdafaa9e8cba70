#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* mapped = cl.map(buffer, CL_FALSE, CL_MAP_READ);
  clFinish(cl.queue);
  show(mapped[100]);
  clEnqueueUnmapMemObject(cl.queue, buffer, mapped, NO_EVENTS);
}
