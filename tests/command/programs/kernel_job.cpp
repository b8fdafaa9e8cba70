// Runs a kernel that takes its OFFSET and VALUE from job.h in the working folder. Prints the sum of its results, and
// what it has noticed of child processes.
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <iterator>
#include <numeric>

#include "../../../docs/rules/example.h"

namespace {

volatile std::sig_atomic_t child_signals = 0;

}  // namespace

int main() {
  std::signal(SIGCHLD, [](int) { child_signals = child_signals + 1; });
  const Example cl;
  cl_kernel job = cl.new_kernel(
      "#include \"job.h\"\n"
      "kernel void job(global int* out) { out[get_global_id(0) + OFFSET] = VALUE; }\n",
      "-I .");
  int results[16] = {};
  const size_t count = std::size(results);
  cl_mem out = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, sizeof results, results, nullptr);
  clSetKernelArg(job, 0, sizeof out, &out);
  clEnqueueNDRangeKernel(cl.queue, job, 1, nullptr, &count, &count, NO_EVENTS);
  clEnqueueReadBuffer(cl.queue, out, CL_TRUE, 0, sizeof results, results, NO_EVENTS);
  const bool has_child = waitpid(-1, nullptr, WNOHANG | __WALL) >= 0 || errno != ECHILD;
  std::printf("sum %d\nchild signals %d\nchildren %d\n", std::accumulate(results, results + count, 0), child_signals,
              has_child);
}
