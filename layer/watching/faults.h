#pragma once

#include <cstdint>

namespace clsan::layer {

// Says what is to happen when a guard is hit, or a step is taken.
void prepare_for_faults();

// The program's code is about to run: after an OpenCL call, or as a callback. Has it stepped, if there is a need. Until
// then, only clsan's own code may run.
void offer_turn(const char* call, std::uint32_t stack);

}  // namespace clsan::layer
