#include <gtest/gtest.h>

#include <memory>
#include <random>

#include "watch/heap_blocks.h"
#include "watch/page_filter.h"
#include "watch/pages.h"

namespace clsan::watch {
namespace {

constexpr std::uintptr_t kHeap = 0x7f12'3450'0000;

TEST(HeapBlocks, FindsABlockFromAnyOfItsBytesAndFromNoOther) {
  const auto blocks = std::make_unique<HeapBlocks>();
  for (const std::size_t size : {512UL, 4000UL, 131'071UL, 131'072UL, 40UL << 20, 3UL << 30}) {
    const Range block = Range::of(kHeap + 0x1f0, size);
    blocks->add(block);
    for (const std::uintptr_t inside : {block.begin, block.begin + size / 2, block.end - 1}) {
      EXPECT_EQ(blocks->containing(inside), block) << size;
    }
    EXPECT_TRUE(blocks->containing(block.begin - 1).empty());
    EXPECT_TRUE(blocks->containing(block.end).empty());
    EXPECT_EQ(blocks->remove(block.begin), size);
    EXPECT_TRUE(blocks->containing(block.begin).empty());
    EXPECT_TRUE(blocks->containing(block.end - 1).empty());
  }
}

TEST(HeapBlocks, ACollisionForgetsABlockAndInventsNone) {
  const auto blocks = std::make_unique<HeapBlocks>();
  const Range first = Range::of(kHeap, 1000);
  const Range second = Range::of(kHeap + (32 << 20), 2000);
  blocks->add(first);
  blocks->add(second);
  EXPECT_TRUE(blocks->containing(first.begin).empty());
  EXPECT_EQ(blocks->remove(first.begin), 0U);
  EXPECT_EQ(blocks->containing(second.begin), second);
}

TEST(HeapBlocks, AgreesWithAListOfNeighboursOfAllSizes) {
  std::mt19937 random(5);
  const auto blocks = std::make_unique<HeapBlocks>();
  std::vector<Range> all;
  for (std::uintptr_t next = kHeap; next < kHeap + (24 << 20);
       next += (all.back().size() + random() % 600 + 15) & ~15UL) {
    all.push_back(Range::of(next, HeapBlocks::kSmallest + random() % (1U << random() % 21)));
    blocks->add(all.back());
  }
  for (const Range block : all) {
    for (const std::uintptr_t inside : {block.begin, block.begin + random() % block.size(), block.end - 1})
      ASSERT_EQ(blocks->containing(inside), block);
    ASSERT_NE(blocks->containing(block.end), block);
  }
}

TEST(PageFilter, NeverMissesAndEmptiesAgain) {
  std::mt19937 random(3);
  const auto filter = std::make_unique<PageFilter>();
  for (int round = 0; round < 300; ++round) {
    const Range range = Range::of(kHeap + random() % (8 << 20), 1 + random() % (1U << random() % 25));
    const FilterEntry entry(*filter, range);
    for (const std::uintptr_t inside : {range.begin, range.begin + random() % range.size(), range.end - 1}) {
      ASSERT_TRUE(filter->may_overlap(Range::of(inside, 1)));
    }
    ASSERT_FALSE(filter->may_overlap(Range::of(range.end + 2 * page_size(), 1)));
  }
  EXPECT_TRUE(filter->empty());
}

}  // namespace
}  // namespace clsan::watch
