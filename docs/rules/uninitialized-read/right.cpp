#include "../example.h"

int main() {
  Example cl;
  cl_mem counters = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, kBytes, nullptr, nullptr);
  Example::fill(cl.queue, counters, 0);
  int first = 0;
  clEnqueueReadBuffer(cl.queue, counters, CL_TRUE, 0, sizeof first, &first, NO_EVENTS);
  show(first);
}
