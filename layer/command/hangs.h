#pragma once

#include <chrono>

#include "rules/findings.h"

namespace clsan::layer {

// A call that waits for commands. With `hang_timeout`, one that takes too long is explained.
class Blocked {
 public:
  // Not under the checker's lock.
  explicit Blocked(const model::Nodes& awaited);
  Blocked(const Blocked&) = delete;
  ~Blocked();

 private:
  static bool start_watch();
  static void explain_overdue();

  model::Origin origin_;
  model::Nodes awaited_;
  std::chrono::steady_clock::time_point since_;
  bool explained_ = false;
};

// Needs the lock.
void about_to_block(const model::Nodes& awaited, const model::Origin& wait, rules::Findings& out);

// Reports it if this call, which blocks, is made from a callback.
void check_may_block();

}  // namespace clsan::layer
