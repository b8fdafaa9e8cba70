#include <thread>

#include "../example.h"

int main() {
  Example cl;
  const char* source = "kernel void clear(global int* data) { data[get_global_id(0)] = 0; }";
  cl_kernel mine = cl.new_kernel(source);
  cl_kernel theirs = cl.new_kernel(source);
  cl_mem my_data = cl.new_buffer(7);
  cl_mem their_data = cl.new_buffer(7);
  clSetKernelArg(mine, 0, sizeof my_data, &my_data);
  std::thread([&] { clSetKernelArg(theirs, 0, sizeof their_data, &their_data); }).join();
  clEnqueueNDRangeKernel(cl.queue, mine, 1, nullptr, &kCount, nullptr, NO_EVENTS);
}
