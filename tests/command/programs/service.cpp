// Serves one buggy request, then waits for SIGTERM. With an argument it shuts down in good order.

#include <csignal>

#include "../../../docs/rules/example.h"

int main(int argc, char**) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  if (argc > 1) sigprocmask(SIG_BLOCK, &stop, nullptr);

  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* reply = cl.map(buffer, CL_TRUE, CL_MAP_READ);
  clEnqueueUnmapMemObject(cl.queue, buffer, reply, NO_EVENTS);
  show(reply[0]);  // reported here
  std::fflush(stdout);

  if (argc == 1)
    for (;;) pause();
  int received = 0;
  return sigwait(&stop, &received);
}
