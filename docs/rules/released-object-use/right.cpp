#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(0);
  const cl_buffer_region region = {0, 4096};
  cl_mem head = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  Example::fill(cl.queue, buffer, 7);
  clReleaseMemObject(buffer);
  clReleaseMemObject(head);
}
