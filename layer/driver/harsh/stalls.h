// A real driver may wait for more than it must: run an out-of-order queue in order, order all uses of one object, or
// finish a command inside its enqueue, as NVIDIA's does with the fill of an image. If `delay` holds what it waits for,
// nothing would ever run. So a thread looks for that, for as long as it is possible.
#pragma once

#include "layer/driver/harsh/state.h"

namespace clsan::layer::harsh {

// A started command overtakes another, or a held one is flushed and must make progress in the end. Needs the lock.
void watch_for_stalls();

// Around a call that could wait for a held command. If it does not return, `release` runs once, under the lock, and
// its result is dropped after that.
class WatchedCall {
 public:
  explicit WatchedCall(std::function<GatePtr()> release = {});
  WatchedCall(const WatchedCall&) = delete;
  ~WatchedCall();

  // It has returned as soon as all had started. One that was merely slow seldom does.
  bool was_stalled() const;

  std::function<GatePtr()> release;
  unsigned ticks = 0;
};

}  // namespace clsan::layer::harsh
