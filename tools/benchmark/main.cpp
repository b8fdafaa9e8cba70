// `workloads NAME SIZE` runs one workload and prints its seconds, its peak memory in KiB and the device.
// With no arguments it prints the clock and lists the workloads, and makes no OpenCL call.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "bench.h"

namespace {

// Not getrusage, whose figure starts at the parent's.
long peak_kibibytes() {
  long peak = 0;
  std::FILE* status = std::fopen("/proc/self/status", "r");
  expect(status != nullptr, "/proc is mounted");
  for (char line[256]; std::fgets(line, sizeof line, status);) std::sscanf(line, "VmHWM: %ld", &peak);
  std::fclose(status);
  return peak;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) std::printf("%.9f\n", now());
  for (const Workload* workload = Workload::first(); workload; workload = workload->next) {
    if (argc == 1) std::printf("%s %s\n", workload->group, workload->name);
    if (argc != 3 || std::strcmp(argv[1], workload->name) != 0) continue;
    Bench bench;
    const double seconds = workload->run(bench, std::strtoul(argv[2], nullptr, 10));
    std::printf("%.9f %ld %s\n", seconds, peak_kibibytes(), bench.device_name());
    return 0;
  }
  expect(argc == 1, "the arguments are a workload's name and a size");
}
