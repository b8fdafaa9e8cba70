#pragma once

#include <cstdint>

#include "arch/stepping.h"

namespace clsan::layer {

// Says what is to happen when a guard is hit, or a step is taken.
void prepare_for_faults();

bool gets_turn(const char* call, std::uint32_t stack);

// The program's code is about to run: after an OpenCL call, or as a callback. Has it stepped, if there is a need. Until
// then, only clsan's own code may run.
[[gnu::always_inline]] inline void offer_turn(const char* call, std::uint32_t stack) {
  // Inline, because each frame that is still to be left costs steps.
  if (gets_turn(call, stack)) arch::start_stepping();
}

}  // namespace clsan::layer
