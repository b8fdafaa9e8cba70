#include "watch/pins.h"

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

Protection Pins::need_at_start_of(Range& pages) const {
  if (first_page_is_in(stores_, pages)) return Protection::open;
  return first_page_is_in(loads_, pages) ? Protection::read_only : Protection::none;
}

}  // namespace clsan::watch
