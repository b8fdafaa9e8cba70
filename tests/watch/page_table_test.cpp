#include "watch/page_table.h"

#include <gtest/gtest.h>

#include <list>
#include <random>

#include "watch/areas.h"
#include "watch/self_check.h"

namespace clsan::watch {
namespace {

constexpr std::size_t kPages = 24;

Protection in_kernel(std::uintptr_t address) {
  const Area area = area_at(address).value_or(Area{});
  return area.readable ? needed_for(area.writable) : Protection::none;
}

class Table : public testing::Test {
 protected:
  Table() { table_.apply(); }
  Range pages(std::size_t first, std::size_t count) const {
    return Range::of(room_.range().begin + first * page_size(), count * page_size());
  }

  PageTable table_;
  Reservation room_ = table_.reserve(kPages * page_size(), 0);
};

TEST_F(Table, APinOnOneByteOpensItsPageAndNoOther) {
  const Guard guard = table_.guard(pages(0, 3), Protection::none);
  {
    const Pin pin = table_.pin(Range::of(pages(1, 1).end - 1, 1), Protection::read_only);
    table_.apply();
    EXPECT_EQ(in_kernel(pages(0, 1).begin), Protection::none);
    EXPECT_EQ(in_kernel(pages(1, 1).begin), Protection::read_only);
    EXPECT_EQ(in_kernel(pages(2, 1).begin), Protection::none);
  }
  table_.apply();
  EXPECT_EQ(in_kernel(pages(1, 1).begin), Protection::none);
}

TEST_F(Table, APinOnEverywhereLeavesOnlyDeadPagesClosed) {
  const Guard live = table_.guard(pages(0, 1), Protection::none);
  const Guard dead = table_.guard_dead(pages(1, 1));
  const Pin pin = table_.pin(kEverywhere, Protection::open);
  table_.apply();
  EXPECT_EQ(in_kernel(pages(0, 1).begin), Protection::open);
  EXPECT_EQ(in_kernel(pages(1, 1).begin), Protection::none);
}

TEST_F(Table, AgreesWithAPageByPageReckoningWhateverComesAndGoes) {
  struct Entry {
    Claim claim;
    bool is_pin;
    Protection protection;
  };
  std::mt19937 random(1);
  std::list<Entry> entries;
  for (int step = 0; step < 2000; ++step) {
    const std::size_t first = random() % kPages;
    const Range whole = pages(first, 1 + random() % std::min<std::size_t>(6, kPages - first));
    const bool strong = random() % 2;
    if (entries.size() > random() % 16) {
      entries.erase(std::next(entries.begin(), static_cast<int>(random() % entries.size())));
    } else if (random() % 3 == 0) {
      const Range bytes{whole.begin + random() % 2000, whole.end - random() % 2000};
      entries.push_back({table_.pin(bytes, needed_for(strong)), true, needed_for(strong)});
    } else {
      const Protection permitted = strong ? Protection::none : Protection::read_only;
      entries.push_back({table_.guard(whole, permitted), false, permitted});
    }
    if (random() % 3 != 0) continue;

    table_.apply();
    for (std::size_t page = 0; page < kPages; ++page) {
      Protection needed = Protection::none;
      Protection permitted = Protection::open;
      for (const Entry& entry : entries) {
        if (!entry.claim.range().overlaps(pages(page, 1))) continue;
        if (entry.is_pin) needed = std::max(needed, entry.protection);
        if (!entry.is_pin) permitted = std::min(permitted, entry.protection);
      }
      const Protection expected = std::max(needed, permitted);
      ASSERT_EQ(in_kernel(pages(page, 1).begin), expected) << "step " << step << ", page " << page;
      ASSERT_EQ(table_.forbids(pages(page, 1), true), expected != Protection::open);
    }
  }
  entries.clear();
  EXPECT_TRUE(table_.pins().empty());
}

TEST_F(Table, TheSelfCheckNoticesAPinThatWasNotApplied) {
  const Guard guard = table_.guard(pages(0, 1), Protection::none);
  table_.apply();
  const Pin pin = table_.pin(pages(0, 1), Protection::open);
  const auto check = [&] {
    self_check = true;
    table_.verify_all();
  };
  EXPECT_DEATH(check(), "no guarded page is pinned");
}

}  // namespace
}  // namespace clsan::watch
