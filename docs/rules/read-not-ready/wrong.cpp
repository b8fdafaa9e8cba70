#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* results = new_ints(0);
  clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, kBytes, results, NO_EVENTS);
  show(results[5000]);  // <- reported here
  clFinish(cl.queue);
  std::free(results);
}
