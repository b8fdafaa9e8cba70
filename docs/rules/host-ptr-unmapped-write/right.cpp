#include "../example.h"

int main() {
  Example cl;
  int* host = new_ints(7);
  cl_mem input = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, kBytes, host, nullptr);
  cl_mem output = cl.new_buffer(0);
  cl.launch_twice(input, output);
  clFinish(cl.queue);
  host[5000] = 8;
  clEnqueueWriteBuffer(cl.queue, input, CL_TRUE, 0, kBytes, host, NO_EVENTS);
  cl.launch_twice(input, output);
}
