// A driver in front of the real one, which takes every liberty that the specification allows. Its handles are the real
// driver's, and that driver gets each call at once, so errors and query answers are its own.
#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <string_view>

#include "base/range.h"
#include "layer/driver/call.h"
#include "layer/driver/private_event.h"

namespace clsan::report {
class Reporter;
}

namespace clsan::layer::harsh {

inline constinit std::atomic<bool> is_on;

// Runs `work` while no guard of the checker's stands on `bytes`. It is called under this driver's lock.
using WithoutGuards = void (*)(Range bytes, const std::function<void()>& work);
inline constinit WithoutGuards without_guards;

// Once, before any call. Does nothing unless the options name a liberty.
void start(report::Reporter& reporter, WithoutGuards checkers_way);

// For good, as `real` must be.
const cl_icd_dispatch& in_front_of(const cl_icd_dispatch& real);

// Around a call of an extension function, which passes this driver by and may enqueue or wait for anything.
class ExtensionCall {
 public:
  explicit ExtensionCall(std::string_view name);
  ExtensionCall(const ExtensionCall&) = delete;
  ~ExtensionCall();

 private:
  const Call* outer_ = nullptr;
};

// For the wait list of a command that passes this driver by: an event that is set once the maps before that command
// have their data. Null if there are none, or if the running call goes through this driver.
PrivateEventPtr gate_for_extension(cl_command_queue queue, std::span<const cl_event> waits);

// The same end for a call that may enqueue or wait, and whose wait list is not known.
void before_unknown_call();

}  // namespace clsan::layer::harsh
