#include "layer/driver/call.h"

#include <atomic>

#include "report/last_calls.h"

namespace clsan::layer {

std::uint64_t next_step() {
  static std::atomic<std::uint64_t> steps;
  return steps.fetch_add(1, std::memory_order_relaxed) + 1;
}

const model::Origin& Call::origin() {
  if (origin_.call) return origin_;
  const Busy busy;
  origin_ = {name_, 0, 0, next_step()};
  without_exceptions([&] { origin_.stack = report::capture_stack(caller_.pc ? caller_ : report::caller()); });
  report::note_call(name_, origin_.stack, origin_.step);
  return origin_;
}

}  // namespace clsan::layer
