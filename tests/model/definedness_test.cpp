#include "model/definedness.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace clsan::model {
namespace {

constexpr std::size_t kSize = 256;

std::vector<std::size_t> bytes_of(const Footprint& footprint) {
  std::vector<std::size_t> bytes;
  footprint.for_each_row([&](Range row) {
    for (std::size_t at = row.begin; at < row.end; ++at) bytes.push_back(at);
  });
  return bytes;
}

// A storage, and the same with a flag for each byte.
struct Pair {
  explicit Pair(bool written) : is_written(kSize, written) { tested.follow(kSize, written); }

  std::vector<Range> unwritten_in(Range range) const {
    std::vector<Range> runs;
    for (std::size_t at = range.begin; at < range.end; ++at) {
      if (is_written[at]) continue;
      if (runs.empty() || runs.back().end != at) runs.push_back({at, at});
      ++runs.back().end;
    }
    return runs;
  }

  Definedness tested;
  std::vector<bool> is_written;
};

class RandomDefinedness : public testing::TestWithParam<unsigned> {
 protected:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  Extent any_region() { return {1 + below(8), 1 + below(4), 1 + below(2)}; }

  Footprint anywhere(Extent region) {
    const std::size_t row_pitch = region[0] + below(2) * below(6);
    const std::size_t slice_pitch = row_pitch * region[1] + below(2) * below(9);
    const Footprint at_start = Footprint::strided(0, region, row_pitch, slice_pitch);
    return at_start.moved_to(below(kSize - at_start.bounds().end + 1));
  }

  void write(Pair& pair) {
    const Footprint bytes = anywhere(any_region());
    pair.tested.written(bytes);
    for (const std::size_t at : bytes_of(bytes)) pair.is_written[at] = true;
  }

  // The two sides have pitches of their own, and either may be one tight range.
  void copy(const Pair& source, Pair& target) {
    const Extent region = any_region();
    const Footprint from = anywhere(region);
    const Footprint to = anywhere(below(4) == 0 ? Extent{from.size(), 1, 1} : region);
    if (&source == &target && from.overlaps(to)) return;
    target.tested.copied(source.tested, from, to);
    const std::vector<std::size_t> sources = bytes_of(from);
    const std::vector<std::size_t> targets = bytes_of(to);
    for (std::size_t index = 0; index < sources.size(); ++index)
      target.is_written[targets[index]] = source.is_written[sources[index]];
  }

  void ask(const Pair& pair) {
    const Footprint bytes = anywhere(any_region());
    Range first;
    bytes.for_each_row([&](Range row) {
      if (const std::vector<Range> runs = pair.unwritten_in(row); first.empty() && !runs.empty()) first = runs[0];
    });
    const auto is_written = [&](std::size_t at) { return pair.is_written[at]; };
    ASSERT_EQ(pair.tested.first_unwritten(bytes), first);
    ASSERT_EQ(pair.tested.none_written(bytes), std::ranges::none_of(bytes_of(bytes), is_written));
    ASSERT_EQ(pair.tested.unwritten_in(bytes.bounds()), pair.unwritten_in(bytes.bounds()));
    ASSERT_EQ(pair.tested.unwritten_in({0, kSize}), pair.unwritten_in({0, kSize}));
  }

 private:
  std::mt19937 random_{GetParam()};
};

TEST_P(RandomDefinedness, AgreesWithAFlagForEachByte) {
  for (int round = 0; round < 50; ++round) {
    std::array pairs{Pair(false), Pair(false), Pair(true)};
    for (int step = 0; step < 60; ++step) {
      SCOPED_TRACE(testing::Message() << "round " << round << ", step " << step);
      Pair& pair = pairs[below(pairs.size())];
      const std::vector<bool> before = pair.is_written;
      const std::uint64_t serial = pair.tested.take_changes().serial;
      below(3) == 0 ? write(pair) : copy(pairs[below(pairs.size())], pair);
      ASSERT_NO_FATAL_FAILURE(ask(pair));

      const Definedness::Changes changes = pair.tested.take_changes();
      ASSERT_EQ(changes.serial, serial + 1);
      for (std::size_t at = 0; at < kSize; ++at) {
        const auto has_it = [&](Range changed) { return changed.contains(at); };
        ASSERT_TRUE(before[at] == pair.is_written[at] || std::ranges::any_of(changes.bytes, has_it)) << at;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomDefinedness, testing::Range(0U, 3U));

TEST(Definedness, AStorageThatIsNotFollowedStaysWritten) {
  const Range all{0, kSize};
  const Pair blank(false);
  Definedness never;
  Pair no_longer(false);
  no_longer.tested.stop_following();
  for (Definedness* storage : {&never, &no_longer.tested}) {
    storage->copied(blank.tested, all, all);
    EXPECT_TRUE(storage->first_unwritten(all).empty());
    EXPECT_FALSE(storage->none_written(all));
  }
}

TEST(Definedness, TooManyPiecesNeverMakeAWrittenByteUnwritten) {
  constexpr std::size_t kPieces = Definedness::kMaxPieces + 100;
  Definedness storage;
  storage.follow(4 * kPieces, false);
  for (std::size_t piece = 0; piece < kPieces; ++piece) storage.written(Range::of(2 * piece, 1));
  EXPECT_TRUE(storage.first_unwritten(Footprint::strided(0, {1, kPieces, 1}, 2, 0)).empty());
  EXPECT_LE(storage.unwritten_in({0, 4 * kPieces}).size(), Definedness::kMaxPieces);
  EXPECT_TRUE(storage.none_written(Range{2 * kPieces, 4 * kPieces}));

  Definedness copy;
  copy.follow(4 * kPieces, true);
  copy.copied(storage, Range{0, 4 * kPieces}, Range{0, 4 * kPieces});
  EXPECT_TRUE(copy.first_unwritten(Footprint::strided(0, {1, kPieces, 1}, 2, 0)).empty());
}

}  // namespace
}  // namespace clsan::model
