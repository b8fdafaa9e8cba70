#include "base/footprint.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace clsan {
namespace {

using Bytes = std::bitset<1024>;

struct Sample {
  Footprint footprint;
  Bytes bytes;
};

Sample random_sample(std::mt19937& random) {
  const auto below = [&](std::size_t limit) { return random() % limit; };
  const Extent region{1 + below(8), 1 + below(5), 1 + below(4)};
  const std::size_t start = below(120);
  const std::size_t row_pitch = region[0] + below(3) * below(6);
  const std::size_t slice_pitch = row_pitch * region[1] + below(2) * below(20);
  Sample sample{Footprint::strided(start, region, row_pitch, slice_pitch)};
  for (std::size_t z = 0; z < region[2]; ++z) {
    for (std::size_t y = 0; y < region[1]; ++y) {
      for (std::size_t x = 0; x < region[0]; ++x) sample.bytes.set(start + z * slice_pitch + y * row_pitch + x);
    }
  }
  return sample;
}

TEST(Footprint, AgreesWithItsBytesCountedOneByOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    const Sample a = random_sample(random);
    const Sample b = random_sample(random);
    Bytes rows;
    a.footprint.for_each_row([&](Range row) {
      for (std::size_t at = row.begin; at < row.end; ++at) rows.set(at);
    });
    ASSERT_EQ(rows, a.bytes) << round;
    ASSERT_EQ(a.footprint.size(), a.bytes.count()) << round;
    ASSERT_EQ(a.footprint.overlaps(b.footprint), (a.bytes & b.bytes).any()) << round;
    ASSERT_TRUE(!a.footprint.covers(b.footprint) || (b.bytes & ~a.bytes).none()) << round;
  }
}

TEST(Footprint, TightRowsAreOneRange) { EXPECT_EQ(Footprint::strided(16, {4, 3, 2}, 4, 12), Footprint(Range{16, 40})); }

TEST(Footprint, OverflowingSizesGiveNoBytes) {
  EXPECT_TRUE(Footprint::strided(16, {4, SIZE_MAX / 2, 1}, 8, 0).empty());
  EXPECT_TRUE(Footprint::strided(SIZE_MAX - 2, {4, 1, 1}, 4, 4).empty());
  EXPECT_TRUE(Footprint::strided(0, {4, 0, 1}, 4, 4).empty());
}

}  // namespace
}  // namespace clsan
