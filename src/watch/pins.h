#pragma once

#include "base/range_counts.h"
#include "watch/pages.h"

namespace clsan::watch {

// The addresses that someone other than the watched program may touch right now: the driver, the kernel in a system
// call, or clsan itself. It has no cap and forgets nothing, because all safety rests on it.
class Pins {
 public:
  // `change` is 1 or -1. A pin on kEverywhere stands for a command that can reach any memory.
  void count(Range bytes, Protection need, int change);

  // `bytes`, or a little more where many pins overlap there, so that their ends fall together and counting stays cheap.
  Range to_pin(Range bytes, Protection need) const;

  bool empty() const { return !everywhere() && loads_.runs() == 0 && stores_.runs() == 0; }
  bool everywhere() const { return everywhere_ > 0; }
  // Apart from pins on kEverywhere.
  bool names(Range bytes) const { return loads_.any_in(bytes) || stores_.any_in(bytes); }

  bool may_touch(Range bytes) const { return everywhere() || names(bytes); }
  bool may_store(Range bytes) const { return everywhere() || stores_.any_in(bytes); }

  // What the pins that name bytes of the first page need. Shortens `pages` to where that holds.
  Protection need_at_start_of(Range& pages) const;

 private:
  RangeCounts loads_;
  RangeCounts stores_;
  int everywhere_ = 0;
};

}  // namespace clsan::watch
