#include "../example.h"

int main() {
  Example cl;
  int* host = new_ints(7);
  cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, kBytes, host, nullptr);
  clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, kBytes / 2, kBytes / 2, host, NO_EVENTS);  // <- reported here
}
