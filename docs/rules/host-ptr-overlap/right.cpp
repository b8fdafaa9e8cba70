#include "../example.h"

int main() {
  Example cl;
  int* host = new_ints(0);
  cl_mem whole = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, kBytes, host, nullptr);
  const cl_buffer_region region = {0, 4096};
  cl_mem head = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  cl_mem output = cl.new_buffer(0);
  Example::fill(cl.queue, whole, 7);
  clEnqueueCopyBuffer(cl.queue, head, output, 0, 0, 4096, NO_EVENTS);
}
