#pragma once

#include <functional>
#include <memory>

#include "base/range.h"

namespace clsan {

// A number for every address, zero for most. Neighbours with the same number form one run.
class RangeCounts {
 public:
  RangeCounts();
  ~RangeCounts();

  void add(Range range, int change);
  void set(Range range, int value);

  // Of those that are not zero.
  std::size_t runs() const;
  // The whole of the first run that overlaps `range`, or an empty range.
  Range first_run_in(Range range) const;
  bool any_in(Range range) const { return !first_run_in(range).empty(); }
  // The number at `range.begin`. Shortens `range` to where it holds.
  int at_start_of(Range& range) const;
  void for_each_run(Range range, const std::function<void(Range, int)>& visit) const;

 private:
  struct Runs;
  std::unique_ptr<Runs> runs_;
};

}  // namespace clsan
