#include "../example.h"

int main() {
  Example cl;
  int* relay = new_ints(0);
  clEnqueueReadBuffer(cl.queue, cl.new_buffer(7), CL_TRUE, 0, kBytes, relay, NO_EVENTS);
  clEnqueueWriteBuffer(cl.queue, cl.new_buffer(0), CL_FALSE, 0, kBytes, relay, NO_EVENTS);
}
