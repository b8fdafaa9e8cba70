#include "base/range_index.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace clsan {
namespace {

TEST(RangeIndex, FindsExactlyWhatOverlaps) {
  std::mt19937 random(2);
  const auto random_range = [&] { return Range::of(random() % 5000, 1 + random() % (1U << random() % 12)); };
  RangeIndex<int> index;
  std::map<int, std::pair<Range, RangeIndex<int>::Position>> present;
  for (int id = 1; id <= 1500; ++id) {
    const Range added = random_range();
    present[id] = {added, index.insert(added, id)};
    if (random() % 3 == 0) {
      const auto victim = present.lower_bound(static_cast<int>(random() % id));
      index.erase(victim->second.second);
      present.erase(victim);
    }
    const Range asked = random_range();
    std::set<int> expected;
    std::set<int> found;
    for (const auto& [other, entry] : present) {
      if (entry.first.overlaps(asked)) expected.insert(other);
    }
    index.for_each(asked, [&](int other) { found.insert(other); });
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace clsan
