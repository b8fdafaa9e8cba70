#include "generator/report.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace report {
namespace {

constexpr std::chrono::seconds kHungAfter(30);

std::atomic<std::uint64_t> current_seed;

// Changed in place, because setenv would race with other threads' getenv.
char label[48] = "CLSAN_LABEL=";

void watch_for_hang() {
  for (;;) {
    const std::uint64_t seed = current_seed;
    std::this_thread::sleep_for(kHungAfter);
    if (seed == current_seed) fail("hangs");
  }
}

}  // namespace

void begin_seed(std::uint64_t seed) {
  current_seed = seed;
  std::snprintf(label, sizeof label, "CLSAN_LABEL=seed %" PRIu64, seed);
  static std::once_flag once;
  std::call_once(once, [] {
    putenv(label);
    std::thread(watch_for_hang).detach();
  });
}

void trace(const std::string& step) {
  if (tracing) std::printf("  %d: %s\n", program_number, step.c_str());
}

void say(const std::string& text) { std::printf("seed %" PRIu64 ": %s\n", current_seed.load(), text.c_str()); }

void fail(const std::string& why) {
  std::fprintf(stderr, "seed %" PRIu64 " FAILED: %s\n", current_seed.load(), why.c_str());
  _exit(1);
}

void check(int status, const std::string& call) {
  if (status != 0) fail(call + " gave the error " + std::to_string(status));
}

}  // namespace report
