#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(0);
  for (int step = 0; step < 500; ++step) {
    cl_event done = nullptr;
    clEnqueueFillBuffer(cl.queue, buffer, &step, sizeof step, 0, 64, 0, nullptr, &done);
    clWaitForEvents(1, &done);
    clReleaseEvent(done);
  }
}
