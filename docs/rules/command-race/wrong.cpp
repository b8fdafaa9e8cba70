#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(0);
  cl_command_queue downloads = cl.new_queue();
  cl_event filled = nullptr;
  Example::fill(cl.queue, buffer, 7, &filled);
  clFlush(cl.queue);
  int first = 0;
  clEnqueueReadBuffer(downloads, buffer, CL_TRUE, 0, sizeof first, &first, NO_EVENTS);  // <- reported here
  show(first);
  clReleaseEvent(filled);
}
