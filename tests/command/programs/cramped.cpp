// Takes from itself what a log needs, as its first argument says. With a second argument it then has a bug.

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <string>

#include "../../../docs/rules/example.h"

void set_to_zero(int resource) {
  const rlimit none{0, 0};
  setrlimit(resource, &none);
}

// The log is the first file to be written, and the driver must still be able to write its own.
Example start_with_no_room() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit none{0, limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &none);
  cl_uint platforms = 0;
  clGetPlatformIDs(0, nullptr, &platforms);
  setrlimit(RLIMIT_FSIZE, &limit);
  return {};
}

int main(int count, char** words) {
  std::signal(SIGXFSZ, SIG_IGN);
  const std::string trouble = words[1];
  const Example cl = trouble == "full-at-once" ? start_with_no_room() : Example();
  cl_mem buffer = cl.new_buffer(7);
  int* ints = cl.map(buffer, CL_TRUE, CL_MAP_READ);
  clEnqueueUnmapMemObject(cl.queue, buffer, ints, NO_EVENTS);

  if (trouble == "full-later" || trouble == "cut-off") set_to_zero(RLIMIT_FSIZE);
  if (trouble == "cut-off") set_to_zero(RLIMIT_NOFILE);
  if (trouble == "remove-logs") std::filesystem::remove_all("logs");
  if (count > 2) show(ints[0]);
}
