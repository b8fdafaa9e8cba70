#include "layer/kernels/shadow_bytes.h"

#include <gtest/gtest.h>

#include <random>

#include "model/definedness.h"

namespace clsan::layer {
namespace {

using rewrite::kShadowScale;
using rewrite::ShadowState;

constexpr std::size_t kShadowSize = 256;
constexpr std::size_t kSize = kShadowSize * kShadowScale;

// One for each byte of storage.
using States = std::vector<ShadowState>;

// In runs, some of them long enough for the fast paths.
States random_states(std::mt19937& random, const States& choices) {
  States states;
  while (states.size() < kSize) {
    const ShadowState state = choices[random() % choices.size()];
    states.insert(states.end(), 1 + random() % (random() % 8 == 0 ? 400 : 6), state);
  }
  states.resize(kSize);
  return states;
}

std::vector<std::uint8_t> packed(const States& states, Range part) {
  std::vector<std::uint8_t> shadow(part.size());
  for (std::size_t at = part.begin * kShadowScale; at < part.end * kShadowScale; ++at)
    shadow[at / kShadowScale - part.begin] |= states[at] & (0x11 << at % kShadowScale);
  return shadow;
}

// Joins a run that continues the last.
void append(std::vector<Range>& runs, Range run) {
  if (!runs.empty() && runs.back().end == run.begin)
    runs.back().end = run.end;
  else
    runs.push_back(run);
}

std::vector<Range> runs_of(const States& states, ShadowState state) {
  std::vector<Range> runs;
  for (std::size_t at = 0; at < states.size(); ++at) {
    if (states[at] == state) append(runs, Range::of(at, 1));
  }
  return runs;
}

std::vector<Range> runs_of(const Pieces& pieces) {
  std::vector<Range> runs;
  for (const Footprint& footprint : pieces.footprints()) footprint.for_each_row([&](Range row) { append(runs, row); });
  return runs;
}

TEST(ShadowBytes, ARangeHasTheLeastShadowThatCoversIt) {
  for (std::size_t begin = 0; begin < 12; ++begin) {
    EXPECT_TRUE(shadow_of({begin, begin}).empty());
    for (std::size_t end = begin + 1; end < 20; ++end) {
      const Range covered = storage_of(shadow_of({begin, end}));
      EXPECT_TRUE(covered.contains({begin, end}));
      EXPECT_LT(begin - covered.begin, kShadowScale);
      EXPECT_LT(covered.end - end, kShadowScale);
    }
  }
}

TEST(ShadowBytes, AnyPartOfAShadowAgreesWithTheStatesOfItsBytes) {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    const ShadowState written = round % 2 == 0 ? rewrite::kUntouched : rewrite::kStored;
    const States states = random_states(random, {written, rewrite::kUnwritten});
    const std::size_t begin = random() % kShadowSize;
    const Range part = Range::of(begin, random() % (kShadowSize - begin + 1));
    ASSERT_EQ(make_shadow(part, written, runs_of(states, rewrite::kUnwritten)), packed(states, part)) << round;
  }
}

TEST(ShadowBytes, AShadowReadInPartsGivesTheLoadedAndTheStoredBytes) {
  std::mt19937 random(2);
  for (int round = 0; round < 1000; ++round) {
    const States states =
        random_states(random, {rewrite::kUntouched, rewrite::kLoaded, rewrite::kUnwritten, rewrite::kStored});
    Touched touched;
    for (Range part; part.end < kShadowSize;) {
      part = Range::of(part.end, 1 + random() % 150) & Range{0, kShadowSize};
      touched.add(part.begin, packed(states, part));
    }
    const std::vector<Range> stored = runs_of(states, rewrite::kStored);
    ASSERT_EQ(runs_of(touched.loaded), runs_of(states, rewrite::kLoaded)) << round;
    ASSERT_EQ(runs_of(touched.stored), stored) << round;
    ASSERT_EQ(touched.stored.bounds(), stored.empty() ? Range{} : stored.front() | stored.back()) << round;
  }
}

TEST(Pieces, RunsAtEqualStepsAreOneFootprint) {
  Pieces pieces;
  for (std::size_t row = 0; row < 1000; ++row) {
    pieces.add(Range::of(8 + row * 40, 4));
    pieces.add(Range::of(12 + row * 40, 8));
  }
  EXPECT_EQ(pieces.footprints(), std::vector{Footprint::strided(8, {12, 1000, 1}, 40, 0)});
}

TEST(Pieces, TooManyAreStillAllCovered) {
  constexpr std::size_t kRuns = model::Definedness::kMaxPieces + 100;
  const auto run = [](std::size_t index) { return Range::of(index * 4, 1 + index % 2); };
  Pieces pieces;
  for (std::size_t index = 0; index < kRuns; ++index) pieces.add(run(index));
  const std::vector<Range> runs = runs_of(pieces);
  ASSERT_LT(runs.size(), kRuns);
  for (std::size_t index = 0; index < kRuns; ++index)
    ASSERT_TRUE(runs[std::min(index, runs.size() - 1)].contains(run(index))) << index;
}

}  // namespace
}  // namespace clsan::layer
