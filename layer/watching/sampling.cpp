#include "layer/watching/sampling.h"

#include <algorithm>

namespace clsan::layer {
namespace {

constexpr std::uint64_t kBurst = 12;
constexpr std::uint64_t kLongestPause = 4096;

// From a quarter to a half of the uses so far. Sites that are used equally often pause together.
std::uint64_t pause_after(std::uint64_t uses) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const std::uint64_t half = std::min(uses / 2, kLongestPause) / 2;
  return half + (uses * kGoldenRatio >> 32) % (half + 1);
}

}  // namespace

bool Sampling::watches(std::uint64_t site, std::uint64_t first) {
  if (!is_on_) return true;
  auto& [uses, burst] = sites_[site];
  if (++uses <= burst) return false;
  if (uses >= std::max(first, burst + kBurst)) burst = uses + pause_after(uses);
  return true;
}

}  // namespace clsan::layer
