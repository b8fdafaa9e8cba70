#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int last = 0;
  clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, kBytes, sizeof last, &last, NO_EVENTS);  // <- reported here
  show(last);
}
