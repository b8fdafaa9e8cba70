#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* mapped = cl.map(buffer, CL_TRUE, CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION);  // <- reported here
  if (!mapped) {
    std::fputs("this driver refuses the call\n", stderr);
    return 77;
  }
  clEnqueueUnmapMemObject(cl.queue, buffer, mapped, NO_EVENTS);
}
