#include "../example.h"

// Run with --kernels.
int main() {
  Example cl;
  cl_kernel clear = cl.new_kernel(
      "kernel void clear(global int* values, uint count) {\n"
      "  if (get_global_id(0) <= count) values[get_global_id(0)] = 0;\n"
      "}\n");
  const cl_uint count = 1000;
  const size_t rounded_up = 1024;
  cl_mem values = clCreateBuffer(cl.context, CL_MEM_READ_WRITE, count * sizeof(int), nullptr, nullptr);
  clSetKernelArg(clear, 0, sizeof values, &values);
  clSetKernelArg(clear, 1, sizeof count, &count);
  clEnqueueNDRangeKernel(cl.queue, clear, 1, nullptr, &rounded_up, nullptr, NO_EVENTS);  // <- reported here
}
