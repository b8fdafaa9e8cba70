#pragma once

#include <cstdint>

namespace clsan::model {

// Where and when the program did something.
struct Origin {
  const char* call = nullptr;  // null for a load or store
  std::uint32_t stack = 0;
  std::uint32_t queue = 0;
  std::uint64_t step : 63 = 0;
  bool is_launch : 1 = false;  // of a kernel in OpenCL C
};

enum class Certainty : std::uint8_t {
  no,
  unknown,  // nothing to go by: never a ground for a finding
  guessed,
  certain,
};

inline bool likely(Certainty certainty) { return certainty >= Certainty::guessed; }

}  // namespace clsan::model
