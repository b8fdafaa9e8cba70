#include <future>
#include <thread>

#include "../example.h"

int main() {
  Example cl;
  const char* source = "kernel void clear(global int* data) { data[get_global_id(0)] = 0; }";
  cl_kernel mine = cl.new_kernel(source);
  cl_kernel theirs = mine;
  cl_mem my_data = cl.new_buffer(7);
  cl_mem their_data = cl.new_buffer(7);
  std::promise<void> is_set, is_launched;  // these only force the unlucky order
  clSetKernelArg(mine, 0, sizeof my_data, &my_data);
  std::thread other([&] {
    clSetKernelArg(theirs, 0, sizeof their_data, &their_data);
    is_set.set_value();
    is_launched.get_future().wait();
    clEnqueueNDRangeKernel(cl.queue, theirs, 1, nullptr, &kCount, nullptr, NO_EVENTS);
  });
  is_set.get_future().wait();
  clEnqueueNDRangeKernel(cl.queue, mine, 1, nullptr, &kCount, nullptr, NO_EVENTS);  // <- reported here
  is_launched.set_value();
  other.join();
}
