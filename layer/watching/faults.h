#pragma once

#include <cstdint>

#include "arch/stepping.h"
#include "layer/driver/call.h"

namespace clsan::layer {

// Says what is to happen when a guard is hit, or a step is taken.
void prepare_for_faults();

// The program's code is about to run: after an OpenCL call, or as a callback. If it is to be stepped,
// arch::start_stepping() must follow, and until the program's code only clsan's own may run.
bool gets_turn(const char* call, std::uint32_t stack);

// A call that ends without asking, as by an exception from a callback, counts as a turn that was missed.
class TurnAfterCall {
 public:
  TurnAfterCall() = default;
  TurnAfterCall(const TurnAfterCall&) = delete;
  ~TurnAfterCall() {
    if (!has_asked_) miss();
  }

  bool ask(const Call& call) {
    has_asked_ = true;
    return gets_turn(call.name(), call.known_origin().stack);
  }

 private:
  static void miss();

  bool has_asked_ = false;
};

}  // namespace clsan::layer
