#include "watch/shadow.h"

#include <gtest/gtest.h>

#include <cstring>

#include "watch/areas.h"
#include "watch/shared_memory.h"

namespace clsan::watch {
namespace {

constexpr std::size_t kSize = 1 << 20;

void fill(Range range, char value) { std::memset(pointer(range.begin), value, range.size()); }
bool all_are(Range range, char value) {
  return std::all_of(pointer(range.begin), pointer(range.end), [&](char byte) { return byte == value; });
}

class Shadows : public testing::Test {
 protected:
  Shadows() {
    table_.apply();
    fill(all_, 1);
  }

  // As a read does.
  std::unique_ptr<Shadow> shadow_of(const Footprint& bytes) {
    const Range pages = pages_inside(bytes.row(0));
    auto shadow = Shadow::make(table_, bytes, bytes.contiguous() ? pages : Range{});
    guard_ = table_.guard(pages, Protection::none);
    table_.apply();
    return shadow;
  }

  void deliver(Shadow& shadow, bool driver_is_done) {
    guard_ = {};
    EXPECT_TRUE(shadow.to_program(driver_is_done));
    table_.apply();
  }

  PageTable table_;
  Reservation room_ = table_.reserve(kSize, 0);
  Range all_ = room_.range();
  Range large_{all_.begin + 100, all_.end - 5000};
  Range small_ = Range::of(all_.begin + 100, 20'000);
  Guard guard_;
};

TEST_F(Shadows, DeliversItsBytesAndLeavesTheNeighbours) {
  for (const Range bytes : {small_, large_}) {
    fill(all_, 1);
    const auto shadow = shadow_of(bytes);
    EXPECT_EQ(shadow->join(), bytes == small_ ? Shadow::Join::copied : Shadow::Join::moved);
    fill(bytes + shadow->offset(), 2);
    fill({all_.begin, bytes.begin}, 3);
    deliver(*shadow, true);
    EXPECT_TRUE(all_are({all_.begin, bytes.begin}, 3));
    EXPECT_TRUE(all_are(bytes, 2));
    EXPECT_TRUE(all_are({bytes.end, all_.end}, 1));
    EXPECT_TRUE(area_at(all_.begin).value_or(Area{}).range.contains(all_)) << "the area should be whole again";
  }
}

TEST_F(Shadows, OneThatTheDriverNeverUsesChangesNothing) {
  for (const Range bytes : {small_, large_}) {
    deliver(*shadow_of(bytes), true);
    EXPECT_TRUE(all_are(all_, 1));
  }
}

TEST_F(Shadows, TheDriverKeepsItsSideUntilItIsDone) {
  const auto shadow = shadow_of(large_);
  deliver(*shadow, false);
  EXPECT_TRUE(all_are(all_, 1));
  fill(large_ + shadow->offset(), 2);
  EXPECT_TRUE(all_are(all_, 1));
  deliver(*shadow, true);
  EXPECT_TRUE(all_are(large_, 2));
}

TEST_F(Shadows, TheGapsBetweenRowsStayTheProgramsOwn) {
  const Footprint rows = Footprint::strided(all_.begin, {2 * page_size(), 8, 1}, 4 * page_size(), 0);
  const auto shadow = shadow_of(rows);
  fill(rows.bounds() + shadow->offset(), 2);
  const Range gap{rows.row(0).end, rows.row(1).begin};
  fill(gap, 3);
  deliver(*shadow, true);
  EXPECT_TRUE(all_are(rows.row(0), 2) && all_are(rows.row(7), 2));
  EXPECT_TRUE(all_are(gap, 3));
}

TEST_F(Shadows, ACopyPassesThroughAGuardAndLeavesItStanding) {
  std::vector<char> theirs(small_.size(), 5);
  Shadow shadow(table_, small_, address_of(theirs.data()), Shadow::Join::copied);
  guard_ = table_.guard(all_, Protection::none);
  table_.apply();
  EXPECT_TRUE(shadow.to_driver());
  table_.apply();
  EXPECT_TRUE(all_are(Range::of(theirs.data(), theirs.size()), 1));
  EXPECT_TRUE(table_.restricts_all_of(all_));
}

TEST_F(Shadows, AGuardOnAnAliasNeverStopsTheDriver) {
  const auto theirs = SharedMemory::make(kSize);
  ASSERT_TRUE(table_.alias(theirs->range(), all_.begin));
  guard_ = table_.guard(all_, Protection::none);
  table_.apply();
  fill(theirs->range(), 7);
  guard_ = {};
  table_.apply();
  EXPECT_TRUE(all_are(all_, 7));
  EXPECT_FALSE(is_private(all_));
}

}  // namespace
}  // namespace clsan::watch
