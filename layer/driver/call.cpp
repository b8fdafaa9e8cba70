#include "layer/driver/call.h"

#include <atomic>

#include "report/stacks.h"

namespace clsan::layer {

std::uint64_t next_step() {
  static std::atomic<std::uint64_t> steps;
  return steps.fetch_add(1, std::memory_order_relaxed) + 1;
}

const model::Origin& Call::origin() {
  if (!origin_.call) origin_ = {name_, report::capture_stack(), 0, next_step()};
  return origin_;
}

}  // namespace clsan::layer
