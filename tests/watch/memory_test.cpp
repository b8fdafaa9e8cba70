#include <gtest/gtest.h>

#include <cstring>

#include "watch/detour.h"
#include "watch/shared_pages.h"
#include "watch/view.h"

namespace clsan::watch {
namespace {

constexpr std::size_t kSize = 1 << 20;

bool readable(std::uintptr_t address) { return area_at(address)->readable; }
void fill(Range range, char value) { std::memset(pointer(range.begin), value, range.size()); }
bool all_are(Range range, char value) {
  return std::all_of(pointer(range.begin), pointer(range.end), [&](char byte) { return byte == value; });
}

class Memory : public testing::Test {
 protected:
  Memory() {
    protect(all_, Protection::open);
    fill(all_, 1);
  }

  Reservation room_{kSize, 0};
  Range all_ = room_.range();
  Range odd_{all_.begin + 100, all_.end - 5000};
};

TEST_F(Memory, ADetourDeliversItsBytesAndLeavesTheNeighbours) {
  const auto detour = Detour::make(odd_, {pages_inside(odd_)});
  EXPECT_FALSE(readable(odd_.begin + kPageSize));
  fill(odd_ + detour->for_driver(0), 2);
  fill({all_.begin, odd_.begin}, 3);
  detour->finish();
  EXPECT_TRUE(all_are({all_.begin, odd_.begin}, 3));
  EXPECT_TRUE(all_are(odd_, 2));
  EXPECT_TRUE(all_are({odd_.end, all_.end}, 1));
  EXPECT_TRUE(area_at(all_.begin)->range.contains(all_)) << "the area should be whole again";
}

TEST_F(Memory, ADetourThatTheDriverNeverUsesChangesNothing) {
  Detour::make(odd_, {pages_inside(odd_)})->finish();
  EXPECT_TRUE(all_are(all_, 1));
}

TEST_F(Memory, AnOpenedDetourStaysUsableForTheDriver) {
  const auto detour = Detour::make(odd_, {pages_inside(odd_)});
  detour->open();
  EXPECT_TRUE(all_are(odd_, 1));
  fill(odd_ + detour->for_driver(0), 2);
  detour->deliver(odd_);
  EXPECT_TRUE(all_are(odd_, 2));
}

TEST_F(Memory, AStridedDetourLeavesTheGaps) {
  const auto rows = Footprint::strided(all_.begin, {2 * kPageSize, 2, 1}, 3 * kPageSize, 0);
  const auto detour = Detour::make(rows, {rows.row(0), rows.row(1)});
  const Range gap{rows.row(0).end, rows.row(1).begin};
  fill(gap, 3);
  rows.for_each_row([&](Range row) { fill(row + detour->for_driver(0), 2); });
  detour->finish();
  EXPECT_TRUE(all_are(rows.row(1), 2));
  EXPECT_TRUE(all_are(gap, 3));
}

TEST_F(Memory, ACopiedViewPassesOnOnlyWhatTheProgramChanged) {
  const auto view = View::make({odd_});
  ASSERT_TRUE(view->is_copy());
  const std::uintptr_t ours = view->bytes().start();
  view->pull(view->bytes());
  *pointer(ours) = 2;
  *pointer(odd_.begin + 1) = 3;
  view->push(view->bytes(), false);
  EXPECT_EQ(std::string(pointer(odd_.begin), 3), "\2\3\1");
  view->pull(view->bytes());
  EXPECT_EQ(std::string(pointer(ours), 3), "\2\3\1");
  view->close();
  EXPECT_FALSE(readable(ours));
}

TEST_F(Memory, AStorePastACopiedViewShows) {
  const auto view = View::make({odd_});
  view->pull(view->bytes());
  EXPECT_FALSE(view->changed_slack({}));
  *pointer(view->bytes().bounds().end + 2) = 0;
  EXPECT_EQ(view->changed_slack({}), view->bytes().bounds().end + 2);
}

TEST_F(Memory, AReusedViewKeepsAnAreaOfItsOwnUntilItIsDiscarded) {
  const auto view = View::make({odd_});
  view->close();
  ASSERT_TRUE(view->reuse({odd_}));
  view->pull(view->bytes());
  EXPECT_TRUE(all_are(view->bytes().bounds(), 1));
  view->close();
  EXPECT_EQ(area_at(view->pages().begin)->range, view->pages());
  view->discard();
  EXPECT_TRUE(area_at(view->pages().begin)->range.contains(view->reserved()));
}

TEST_F(Memory, AViewIsReusedForOtherBytesOfAsManyPagesIfItsMarginsSuffice) {
  const auto view = View::make({Range::of(all_.begin + 100, 300)});
  view->close();
  const Range other = Range::of(all_.begin + kPageSize + 2000, 50);
  EXPECT_FALSE(view->reuse({Range::of(other.begin, kPageSize)}));
  EXPECT_FALSE(view->reuse({.bytes = other, .after = kSize}));
  ASSERT_TRUE(view->reuse({other}));
  EXPECT_EQ(view->bytes().start() % kPageSize, 2000U);
  view->pull(view->bytes());
  fill(view->bytes().bounds(), 2);
  view->push(view->bytes(), false);
  EXPECT_FALSE(view->changed_slack({}));
  EXPECT_TRUE(all_are(other, 2));
  EXPECT_TRUE(all_are({all_.begin, other.begin}, 1));
}

TEST_F(Memory, AViewOfSharedPagesIsTheSameMemoryAndNeverGuardsTheDrivers) {
  const auto shared = SharedPages::make(kSize);
  const auto view = View::make({shared->range()});
  ASSERT_FALSE(view->is_copy());
  for (char round = 1; round < 4; ++round) {
    view->apply(Plan(view->pages(), Protection::open));
    fill(view->pages(), round);
    view->apply(Plan(view->pages(), Protection::none));
    EXPECT_FALSE(readable(view->pages().begin));
    EXPECT_TRUE(all_are(shared->range(), round));
  }
}

TEST_F(Memory, EveryChangeOfProtectionKeepsTheDriversSideWritable) {
  const auto shared = SharedPages::make(kSize);
  const auto view = View::make({.bytes = shared->range(), .shared = shared});
  char value = 0;
  using enum Protection;
  for (const Protection next : {open, read_only, none, read_only, open, none}) {
    ASSERT_TRUE(view->apply(Plan(view->pages(), next)));
    fill(shared->range(), ++value);
    EXPECT_EQ(area_at(view->pages().begin)->writable, next == open);
    EXPECT_EQ(readable(view->pages().begin), next != none);
    EXPECT_TRUE(next == none || all_are(view->pages(), value));
  }
}

TEST(LargeSharedPages, ViewsInTurnSeeTheDriversDataWithTheRightProtection) {
  const auto shared = SharedPages::make(40 << 20);
  const Range all = shared->range();
  const Range half{all.begin + all.size() / 2, all.end};
  char value = 0;
  using enum Protection;
  for (const auto& [part, protection] :
       {std::pair{all, read_only}, {all, read_only}, {half, read_only}, {half, open}, {all, read_only}}) {
    const Range last_page{all.end - kPageSize, all.end};
    fill(last_page, ++value);
    const auto view = View::make({.bytes = part, .shared = shared});
    ASSERT_TRUE(view->apply(Plan(view->pages(), protection)));
    EXPECT_EQ(area_at(view->pages().begin)->writable, protection == open);
    EXPECT_TRUE(all_are(last_page - view->for_driver(0), value));
    view->close();
    EXPECT_FALSE(readable(view->pages().begin));
  }
  shared->unpark();
  EXPECT_TRUE(area_at(all.begin)->writable);
  EXPECT_TRUE(area_at(all.begin)->range.contains(all));
  EXPECT_EQ(*pointer(all.end - 1), value);
}

TEST_F(Memory, ATwinSharesTheProgramsPagesUntilTheyAreMadePrivate) {
  const auto twin = SharedPages::twin_of(all_);
  EXPECT_TRUE(all_are(twin->range(), 1));
  fill(twin->range(), 2);
  make_private(all_, twin->range().begin);
  fill(twin->range(), 3);
  EXPECT_TRUE(all_are(all_, 2));
}

}  // namespace
}  // namespace clsan::watch
