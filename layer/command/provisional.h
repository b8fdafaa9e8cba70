#pragma once

#include "layer/checker/checker.h"

namespace clsan::layer {

// Findings made before a call is forwarded. They stand if the driver accepts the call or crashes on it.
// Needs the lock.
class Provisional {
 public:
  Provisional() = default;
  Provisional(const Provisional&) = delete;

  // Takes from `found` those that depend on the driver's answer.
  void hold(Findings& found) {
    const auto depends = std::mem_fn(&rules::Verdict::awaits_acceptance);
    if (std::ranges::none_of(found, depends)) return;
    position_ = checker().provisional.emplace(checker().provisional.end());
    std::ranges::copy_if(found, std::back_inserter(**position_), depends);
    std::erase_if(found, depends);
    checker().has_provisional = true;
    watch::hold_fault_signals();
  }

  void resolve(bool accepted, Findings& out) {
    if (!position_) return;
    if (accepted) out.insert(out.end(), (*position_)->begin(), (*position_)->end());
    checker().provisional.erase(*std::exchange(position_, std::nullopt));
    checker().has_provisional = !checker().provisional.empty();
  }

 private:
  std::optional<std::list<Findings>::iterator> position_;
};

}  // namespace clsan::layer
