#include "../example.h"

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* results = new_ints(0);
  cl_event done = nullptr;
  clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, kBytes, results, 0, nullptr, &done);
  clFlush(cl.queue);
  for (cl_int status = CL_QUEUED; status > CL_COMPLETE; usleep(100)) {
    clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  }
  show(results[0]);  // <- reported here
  clReleaseEvent(done);
}
