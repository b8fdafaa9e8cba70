// A driver in front of the real one, which takes every liberty that the specification allows. Its handles are the real
// driver's, and that driver gets each call at once, so errors and query answers are its own.
#pragma once

#include <atomic>
#include <string_view>

#include "layer/driver/opencl.h"

namespace clsan::report {
class Reporter;
}

namespace clsan::layer::harsh {

inline constinit std::atomic<bool> is_on;

// Once, before any call. Does nothing unless the options name a liberty.
void start(report::Reporter& reporter);

// For good, as `real` must be.
const cl_icd_dispatch& in_front_of(const cl_icd_dispatch& real);

// Around a call of an extension function, which passes this driver by and may enqueue or wait for anything.
class ExtensionCall {
 public:
  explicit ExtensionCall(std::string_view name);
  ExtensionCall(const ExtensionCall&) = delete;
  ~ExtensionCall();
};

}  // namespace clsan::layer::harsh
