#include "../example.h"

int main() {
  Example cl;
  const size_t bytes = 16 * kBytes;
  cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, bytes, std::calloc(1, bytes), nullptr);
  int* results = static_cast<int*>(std::malloc(bytes));
  for (int step = 0; step < 20; ++step) {
    Example::fill(cl.queue, buffer, step);
    clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, bytes, results, NO_EVENTS);  // <- reported here
    show(results[0]);
  }
  std::free(results);
}
