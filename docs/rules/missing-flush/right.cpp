#include "../example.h"

int main() {
  Example cl;
  cl_command_queue consumer = cl.new_queue();
  cl_event filled = nullptr;
  Example::fill(cl.queue, cl.new_buffer(0), 7, &filled);
  clEnqueueBarrierWithWaitList(consumer, 1, &filled, nullptr);
  clFlush(cl.queue);
  clFinish(consumer);
  clReleaseEvent(filled);
}
