#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clsan::report {

enum class Severity { note, warning, error };

// An interned call stack. Zero is "no stack".
using StackId = std::uint32_t;

// A line of OpenCL C. It carries its text, because most kernels are in no file.
struct KernelLine {
  std::string function;
  std::string file;  // empty for the source that the program gave the driver
  unsigned line = 0;
  std::string text;
};

// One side of a finding: who did it, and its place on the timeline that reports draw.
struct Side {
  std::string role;  // "unmapped by clEnqueueUnmapMemObject (queue 1)"; for the main side, just what happened
  StackId stack = 0;
  std::string lane = "host";            // or "queue 1"
  std::uint64_t step = 0;               // sorts the sides of one finding by time
  std::optional<KernelLine> in_kernel;  // the innermost frame, if `stack` is that of a launch
};

// The role of a side that is not always known, and so takes no part in telling findings apart.
constexpr std::string_view kAllocationRole = "host block allocated by";

struct Finding {
  std::string_view rule;
  Severity severity = Severity::error;
  std::string message;
  std::string hint;
  Side main;
  std::vector<Side> related;
  std::string missing;  // the wait or edge that would have made it right, if that is what is wrong
  int thread = 0;       // the kernel's id of the thread at fault; zero for the reporting thread
};

}  // namespace clsan::report
