#include "../example.h"

int main() {
  Example cl;
  int* host = new_ints(0);
  cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, kBytes, host, nullptr);
  Example::fill(cl.queue, buffer, 7);
  show(host[0]);  // <- reported here
  int* mapped = cl.map(buffer, CL_TRUE, CL_MAP_READ);
  clEnqueueUnmapMemObject(cl.queue, buffer, mapped, NO_EVENTS);
}
