#include "../example.h"

// Run with --kernels.
int main() {
  Example cl;
  cl_mem input = cl.new_buffer(7);
  cl_mem output = clCreateBuffer(cl.context, CL_MEM_READ_ONLY, kBytes, nullptr, nullptr);
  cl.launch_twice(input, output);  // <- reported here
  int first = 0;
  clEnqueueReadBuffer(cl.queue, output, CL_TRUE, 0, sizeof first, &first, NO_EVENTS);
  show(first);
}
