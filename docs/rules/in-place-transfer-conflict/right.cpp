#include "../example.h"

int main() {
  Example cl;
  int* host = new_ints(7);
  cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, kBytes, host, nullptr);
  int* mapped = cl.map(buffer, CL_TRUE, CL_MAP_READ);
  clEnqueueUnmapMemObject(cl.queue, buffer, mapped, NO_EVENTS);
  clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, kBytes, host, NO_EVENTS);
}
