#include "watch/pins.h"

#include <bit>

namespace clsan::watch {
namespace {

bool first_page_is_in(const RangeCounts& counts, Range& pages) {
  const Range run = counts.first_run_in(pages);
  if (run.empty()) return false;
  const Range pinned = pages_around(run);
  const bool starts_later = pinned.begin > pages.begin;
  pages.end = std::min(pages.end, starts_later ? pinned.begin : pinned.end);
  return !starts_later;
}

}  // namespace

void Pins::count(Range bytes, Protection need, int change) {
  if (bytes == kEverywhere) {
    everywhere_ += change;
  } else {
    (need == Protection::open ? stores_ : loads_).add(bytes, change);
  }
}

Range Pins::to_pin(Range bytes, Protection need) const {
  constexpr std::size_t kFewRuns = 16;
  const RangeCounts& counts = need == Protection::open ? stores_ : loads_;
  if (counts.runs() <= kFewRuns || bytes.end > PTRDIFF_MAX) return bytes;
  Range rest = bytes;
  for (std::size_t runs = 0; runs < kFewRuns; ++runs) {
    const Range run = counts.first_run_in(rest);
    if (run.empty()) return bytes;
    rest.begin = run.end;
  }
  const std::size_t step = std::bit_floor(bytes.size()) / kFewRuns;
  return {bytes.begin / step * step, (bytes.end + step - 1) / step * step};
}

Protection Pins::need_at_start_of(Range& pages) const {
  if (first_page_is_in(stores_, pages)) return Protection::open;
  return first_page_is_in(loads_, pages) ? Protection::read_only : Protection::none;
}

}  // namespace clsan::watch
