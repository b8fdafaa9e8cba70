#include "../example.h"

int main() {
  Example cl;
  cl_mem counters = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, kBytes, nullptr, nullptr);
  int first = 0;
  clEnqueueReadBuffer(cl.queue, counters, CL_TRUE, 0, sizeof first, &first, NO_EVENTS);  // <- reported here
  show(first);
}
