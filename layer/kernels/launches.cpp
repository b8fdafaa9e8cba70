#include "layer/kernels/launches.h"

#include <fmt/format.h>

namespace clsan::layer {
namespace {

constexpr std::size_t kMaxNamed = 256;

}  // namespace

void Launches::checked() { ++checked_; }

void Launches::unchecked(const std::string& kernel, const std::string& reason) {
  const std::string line = fmt::format("launches of kernel '{}' that ran unchecked: {}", kernel, reason);
  const bool has_room = unchecked_.size() < kMaxNamed || unchecked_.contains(line);
  ++unchecked_[has_room ? line : "launches of further kernels that ran unchecked"];
}

bool Launches::any_may_wait_for_host() {
  while (!waiting_for_host_.empty() && !waiting_for_host_.front()->pending()) waiting_for_host_.pop_front();
  return !waiting_for_host_.empty();
}

void Launches::summarise(report::Summary& summary) const {
  summary.checked_launches = checked_;
  summary.launches = checked_ + expected_;
  for (const auto& [line, count] : unchecked_) {
    summary.launches += count;
    summary.unwatched.push_back({line, count, ""});
  }
  if (expected_ > 0)
    summary.unwatched.push_back({"launches that had not ended at the exit", expected_, "wait for their queue"});
  if (summary.launches > 0)
    summary.watching.push_back({"kernel checks", checked_ > 0, checked_ > 0 ? "" : "no launch could be checked"});
}

}  // namespace clsan::layer
