#include "layer/watching/sampling.h"

#include <algorithm>

namespace clsan::layer {
namespace {

constexpr std::uint64_t kBurst = 12;
constexpr std::uint64_t kShortestPause = 4 * kBurst;
constexpr std::uint64_t kLongestPause = 4096;
constexpr std::uint64_t kLargestScale = 256;

// From a third to two thirds of the uses so far. Sites that are used equally often pause together.
std::uint64_t pause_after(std::uint64_t uses) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t least = std::clamp(uses / 3, kShortestPause, kLongestPause / 2);
  return least + (uses * kGoldenRatio >> 32) % least;
}

}  // namespace

bool Sampling::watches(std::uint64_t site, std::uint64_t longest_burst) {
  if (!is_on_) return true;
  auto& [uses, burst, waits_before_burst, waits_before_use] = sites_[site];
  if (uses == 0) waits_before_use = waits_;
  if (++uses <= burst) return false;
  const std::uint64_t length = uses - burst;
  if (length == 1) waits_before_burst = waits_;
  if (uses < first_ || length < kBurst || (waits_ - waits_before_burst < kBurst - 1 && length < longest_burst))
    return true;
  // A burst that had to be longer earns a longer pause, and so does an inner loop that has been through a wait.
  const std::uint64_t rounds = waits_ - waits_before_use;
  const std::uint64_t stretch = burst == 0 && uses == first_ ? 1 : length / kBurst;
  const std::uint64_t scale = std::max(stretch, rounds == 0 ? 1 : std::min(uses / (rounds + 1), kLargestScale));
  burst = uses + scale * pause_after(uses / scale);
  return true;
}

}  // namespace clsan::layer
