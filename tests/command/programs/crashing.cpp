// Makes a few OpenCL calls, then ends as its argument says.

#include <csetjmp>
#include <csignal>
#include <string>

#include "../../../docs/rules/example.h"

sigjmp_buf recovery;

void fault() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // faults
}

void wreck_heap() {
  auto* volatile block = static_cast<size_t*>(std::malloc(4096));
  block[-1] = 1;
  std::free(block);  // aborts
}

void survive(int signal, void (*danger)()) {
  std::signal(signal, [](int) { siglongjmp(recovery, 1); });
  if (sigsetjmp(recovery, 1) == 0) danger();
}

int main(int, char** words) {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  cl.launch_twice(buffer, cl.new_buffer(0));  // a driver's compiler may install handlers of its own
  int first = 0;
  clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof first, &first, NO_EVENTS);  // last call

  const std::string ending = words[1];
  if (ending == "fault") fault();
  if (ending == "abort") wreck_heap();
  survive(SIGSEGV, fault);
  survive(SIGABRT, std::abort);
}
