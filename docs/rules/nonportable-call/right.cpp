#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* mapped = cl.map(buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION);
  clEnqueueUnmapMemObject(cl.queue, buffer, mapped, NO_EVENTS);
}
