#include "../example.h"

int main() {
  Example cl;
  int* host = new_ints(0);
  cl_mem whole = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, kBytes, host, nullptr);
  cl_mem head = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 4096, host, nullptr);
  cl_mem output = cl.new_buffer(0);
  Example::fill(cl.queue, whole, 7);
  clEnqueueCopyBuffer(cl.queue, head, output, 0, 0, 4096, NO_EVENTS);  // <- reported here
}
