#include "../example.h"

int main() {
  Example cl;
  int* frame = new_ints(0);
  cl_mem input = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, kBytes, frame, nullptr);  // <- reported here
  cl_mem output = cl.new_buffer(0);
  for (int step = 1; step <= 10; ++step) {
    std::memset(frame, step, kBytes);
    cl.launch_twice(input, output);
    clFinish(cl.queue);
  }
  std::free(frame);
}
