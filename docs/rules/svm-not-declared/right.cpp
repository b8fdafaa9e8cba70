#include "../example.h"

// Run with --kernels.
int main() {
  Example cl;
  int* values = cl.new_coarse_svm();
  int* table = cl.new_coarse_svm();
  clEnqueueSVMMemcpy(cl.queue, CL_TRUE, table, &values, sizeof values, NO_EVENTS);
  cl_kernel clear = cl.new_kernel(
      "kernel void clear(global const ulong* table) {\n"
      "  ((global int*)table[0])[get_global_id(0)] = 0;\n"
      "}\n");
  clSetKernelArgSVMPointer(clear, 0, table);
  clSetKernelExecInfo(clear, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values);
  clEnqueueNDRangeKernel(cl.queue, clear, 1, nullptr, &kCount, nullptr, NO_EVENTS);
}
