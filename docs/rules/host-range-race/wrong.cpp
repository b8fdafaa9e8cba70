#include "../example.h"

int main() {
  Example cl;
  cl_mem from = cl.new_buffer(7);
  cl_mem to = cl.new_buffer(0);
  cl_command_queue uploads = cl.new_queue();
  int* staging = new_ints(0);
  cl_event fetched = nullptr;
  clEnqueueReadBuffer(cl.queue, from, CL_FALSE, 0, kBytes, staging, 0, nullptr, &fetched);
  clFlush(cl.queue);
  clEnqueueWriteBuffer(uploads, to, CL_TRUE, 0, kBytes, staging, NO_EVENTS);  // <- reported here
  clWaitForEvents(1, &fetched);
  clReleaseEvent(fetched);
}
