#pragma once

#include <bit>
#include <map>
#include <utility>

#include "base/budgets.h"
#include "base/range.h"

namespace clsan {

// Values by range, where ranges may overlap freely. Entries are kept by size class, so that a search knows how far
// before its range an overlapping entry can begin.
template <class T>
class RangeIndex {
  using Entries = std::multimap<std::pair<int, std::uintptr_t>, std::pair<Range, T>>;

 public:
  using Position = typename Entries::iterator;

  Position insert(Range range, T value) {
    return entries_.emplace_hint(entries_.end(), std::pair(std::bit_width(range.size()), range.begin),
                                 std::pair(range, std::move(value)));
  }
  void erase(Position position) { entries_.erase(position); }
  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }

  // The first overlapping value that `accept` takes, or a null one. Gives up after `limit` have been refused.
  template <class Accept>
  T find(Range range, Accept accept, std::size_t limit = SIZE_MAX) const {
    if (empty()) return T{};
    T found = find_among(range, accept, limit);
    if (!found && limit == 0) exceeded(Budget::comparisons);
    return found;
  }

  // For searches that no check rests on. Takes from `limit` those that were refused.
  template <class Accept>
  T find_among(Range range, Accept accept, std::size_t& limit) const {
    for (auto at = entries_.begin(); at != entries_.end();) {
      const int size_class = at->first.first;
      const std::uintptr_t reach = size_class < 64 ? std::uintptr_t{1} << size_class : UINTPTR_MAX;
      at = entries_.lower_bound({size_class, range.begin - std::min(range.begin, reach)});
      for (; at != entries_.end() && at->first < std::pair(size_class, range.end); ++at) {
        const auto& [extent, value] = at->second;
        if (!extent.overlaps(range)) continue;
        if (accept(value)) return value;
        if (--limit == 0) return T{};
      }
      if (size_class == entries_.rbegin()->first.first) break;
      at = entries_.lower_bound({size_class + 1, 0});
    }
    return T{};
  }

  T find(Range range) const {
    return find(range, [](const T&) { return true; });
  }

  template <class Visit>
  void for_each(Range range, Visit visit, std::size_t limit = SIZE_MAX) const {
    const auto refuse = [&](const T& value) {
      visit(value);
      return false;
    };
    find(range, refuse, limit);
  }

 private:
  Entries entries_;
};

}  // namespace clsan
