#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/range.h"

namespace clsan::watch {

// Says with no lock that a range is surely of no interest, which is all that free() and the fault handler usually
// need. It may wrongly say "maybe". Changes must be serialised by the caller.
class PageFilter {
 public:
  void add(Range range) { count(range, 1); }
  void remove(Range range) { count(range, -1); }

  bool empty() const { return ranges_.load(std::memory_order_relaxed) == 0; }

  bool may_overlap(Range range) const {
    if (empty() || range.empty()) return false;
    if (range.size() > kChunk) return true;
    const std::uintptr_t last = range.end - 1;
    if (counted(chunks_, range.begin / kChunk) || counted(chunks_, last / kChunk)) return true;
    for (std::uintptr_t page = range.begin / kPage; page <= last / kPage; ++page) {
      if (counted(pages_, page)) return true;
    }
    return false;
  }

  // For less than a page that is not part of any range of megabytes.
  bool may_overlap_small(std::uintptr_t begin, std::size_t size) const {
    return counted(pages_, begin / kPage) || counted(pages_, (begin + size) / kPage);
  }

 private:
  static constexpr std::size_t kPage = 4096;
  static constexpr std::size_t kChunk = 1 << 20;
  static constexpr std::size_t kSlots = 1 << 16;
  using Counts = std::array<std::atomic<std::uint32_t>, kSlots>;

  static bool counted(const Counts& counts, std::uintptr_t index) {
    return counts[index % kSlots].load(std::memory_order_relaxed) != 0;
  }

  static void bump(std::atomic<std::uint32_t>& counter, int change) {
    counter.store(counter.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }

  static void count(Counts& counts, std::size_t unit, Range range, int change) {
    if (range.empty()) return;
    const std::uintptr_t first = range.begin / unit;
    const std::uintptr_t last = std::min((range.end - 1) / unit, first + kSlots - 1);
    for (std::uintptr_t index = first; index <= last; ++index) bump(counts[index % kSlots], change);
  }

  void count(Range range, int change) {
    bump(ranges_, change);
    if (range.size() < 2 * kChunk) return count(pages_, kPage, range, change);
    const Range chunks{(range.begin + kChunk - 1) / kChunk * kChunk, range.end / kChunk * kChunk};
    count(pages_, kPage, {range.begin, chunks.begin}, change);
    count(chunks_, kChunk, chunks, change);
    count(pages_, kPage, {chunks.end, range.end}, change);
  }

  std::atomic<std::uint32_t> ranges_{};
  Counts pages_{};
  Counts chunks_{};
};

// Keeps a range in a filter for as long as it lives.
class FilterEntry {
 public:
  FilterEntry(PageFilter& filter, Range range) : filter_(filter), range_(range) { filter_.add(range_); }
  FilterEntry(const FilterEntry&) = delete;
  ~FilterEntry() { filter_.remove(range_); }

 private:
  PageFilter& filter_;
  Range range_;
};

}  // namespace clsan::watch
