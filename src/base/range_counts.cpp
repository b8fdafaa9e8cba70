#include "base/range_counts.h"

#include <boost/icl/interval_map.hpp>
#include <boost/icl/right_open_interval.hpp>

namespace clsan {
namespace {

namespace icl = boost::icl;
using Interval = icl::right_open_interval<std::uintptr_t>;

Interval interval(Range range) { return {range.begin, range.end}; }
Range range_of(const Interval& run) { return {run.lower(), run.upper()}; }

}  // namespace

struct RangeCounts::Runs : icl::interval_map<std::uintptr_t, int, icl::partial_absorber, std::less, icl::inplace_plus,
                                             icl::inter_section, Interval> {
  const_iterator first_in(Range range) const {
    if (range.empty() || iterative_size() == 0) return end();
    const auto found = lower_bound(interval(range));
    return found != end() && found->first.lower() < range.end ? found : end();
  }
};

RangeCounts::RangeCounts() : runs_(std::make_unique<Runs>()) {}
RangeCounts::~RangeCounts() = default;

void RangeCounts::add(Range range, int change) {
  if (!range.empty()) runs_->add(Runs::segment_type(interval(range), change));
}

void RangeCounts::set(Range range, int value) {
  if (range.empty()) return;
  runs_->erase(interval(range));
  add(range, value);
}

std::size_t RangeCounts::runs() const { return runs_->iterative_size(); }

Range RangeCounts::first_run_in(Range range) const {
  const auto found = runs_->first_in(range);
  return found == runs_->end() ? Range{} : range_of(found->first);
}

int RangeCounts::at_start_of(Range& range) const {
  const auto found = runs_->first_in(range);
  if (found == runs_->end()) return 0;
  const Range run = range_of(found->first);
  const bool starts_later = run.begin > range.begin;
  range.end = std::min(range.end, starts_later ? run.begin : run.end);
  return starts_later ? 0 : found->second;
}

void RangeCounts::for_each_run(Range range, const std::function<void(Range, int)>& visit) const {
  for (auto at = runs_->first_in(range); at != runs_->end() && at->first.lower() < range.end; ++at)
    visit(range_of(at->first) & range, at->second);
}

}  // namespace clsan
