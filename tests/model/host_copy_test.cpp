#include "model/host_copy.h"

#include <gtest/gtest.h>

#include <random>

namespace clsan::model {
namespace {

class HostCopyTest : public testing::Test {
 protected:
  HostCopyTest() { order_.add_gate(gate_); }
  ~HostCopyTest() override { order_.open_gate(gate_); }

  CommandPtr write(const Footprint& bytes, bool gated = false) {
    auto command = std::make_shared<Command>();
    order_.place(*command, lane_, Fence::none, {gated ? gate_ : nullptr});
    order_.add(command, lane_);
    if (!gated) order_.complete({command});
    Access access{{bytes, Certainty::certain, Certainty::certain}};
    access.command = command.get();
    copy_.written_by_command(access);
    return command;
  }

  std::size_t stale_pieces() const {
    std::size_t count = 0;
    copy_.for_each_stale([&](Range) { ++count; });
    return count;
  }

  Order order_;
  Lane lane_{1, false};
  NodePtr gate_ = std::make_shared<Node>();
  HostCopy copy_;
};

TEST_F(HostCopyTest, KnowsTheLastWriterOfEachByte) {
  std::mt19937 random(5);
  std::vector<CommandPtr> writers(200);
  for (int round = 0; round < 1000; ++round) {
    const Footprint bytes = Footprint::strided(random() % 120, {1 + random() % 12, 1 + random() % 4, 1}, 16, 0);
    if (random() % 3 == 0) {
      copy_.reconciled(bytes.bounds());
      std::fill(&writers[bytes.start()], &writers[bytes.bounds().end], nullptr);
    } else {
      const CommandPtr writer = write(bytes, random() % 2 == 0);
      bytes.for_each_row([&](Range row) { std::fill(&writers[row.begin], &writers[row.end], writer); });
    }
    if (round % 10 == 0) {
      order_.open_gate(std::exchange(gate_, std::make_shared<Node>()));
      order_.add_gate(gate_);
    }

    Range first;
    for (std::size_t at = 0; at < writers.size(); ++at) {
      const CommandPtr expected = writers[at] && !writers[at]->gated() ? writers[at] : nullptr;
      ASSERT_EQ(copy_.stale_in(Range::of(at, 1)).value_or(HostCopy::Stale{}).writer, expected) << round;
      if (expected && (first.empty() || (first.end == at && expected == writers[at - 1])))
        first = first | Range::of(at, 1);
    }
    ASSERT_EQ(copy_.first_stale(), first) << round;
  }
}

TEST_F(HostCopyTest, FollowsThousandsOfPiecesOfEachKind) {
  constexpr std::size_t kPieces = 5000;
  for (std::size_t piece = 0; piece < kPieces; ++piece) copy_.changed_on_host({Range::of(8 * piece + 4, 4)});
  for (std::size_t piece = 0; piece < kPieces; ++piece) write(Range::of(8 * piece, 4));
  EXPECT_EQ(stale_pieces(), kPieces);
  for (std::size_t piece = 0; piece < kPieces; ++piece) {
    ASSERT_EQ(copy_.unpublished_in(Range::of(8 * piece, 4)), nullptr);
    ASSERT_NE(copy_.unpublished_in(Range::of(8 * piece, 5)), nullptr);
    copy_.reconciled(Range::of(8 * piece, 8));
  }
  EXPECT_EQ(copy_.unpublished_in(kEverywhere), nullptr);
  EXPECT_EQ(stale_pieces(), 0U);
}

TEST_F(HostCopyTest, NamesTheOldestChangeAndOneOfUnknownPlaceOnlyIfAllOfItIsUsed) {
  copy_.changed_on_host({{0, 100}, {}, false});
  copy_.changed_on_host({{10, 11}});
  EXPECT_FALSE(copy_.unpublished_in(Range{0, 100})->located);
  EXPECT_TRUE(copy_.unpublished_in(Range{0, 99})->located);
  EXPECT_EQ(copy_.unpublished_in(Range{11, 100}), nullptr);
}

TEST_F(HostCopyTest, ForgetsAndCountsWhatIsPastItsCap) {
  write(Footprint::strided(0, {1, HostCopy::kMaxPieces, 1}, 2, 0));
  write(Range::of(2 * HostCopy::kMaxPieces, 1));
  write(Range{1, 2});
  EXPECT_EQ(stale_pieces(), 1U);
  bool counted = false;
  for_each_exceeded([&](const BudgetUse& use) { counted |= use.budget == Budget::stale_pieces; });
  EXPECT_TRUE(counted);
}

}  // namespace
}  // namespace clsan::model
