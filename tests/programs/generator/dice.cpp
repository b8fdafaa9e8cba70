#include "generator/dice.h"

#include <algorithm>
#include <cstring>

namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kThresholds[] = {1,         8,          512,        4 * kKiB,    8 * kKiB,   32 * kKiB,
                                  64 * kKiB, 256 * kKiB, 512 * kKiB, 1024 * kKiB, 2048 * kKiB};
constexpr size_t kUsualLimit = 64 * kKiB;

}  // namespace

Bytes Dice::bytes(size_t count) {
  Bytes made(count + sizeof(std::uint64_t));
  std::uint64_t word = next() | 1;
  for (size_t at = 0; at < count; at += sizeof word) {
    word ^= word << 13;
    word ^= word >> 7;
    word ^= word << 17;
    std::memcpy(&made[at], &word, sizeof word);
  }
  made.resize(count);
  return made;
}

// One of the largest thresholds that fit, or a neighbour of it.
size_t Dice::near_threshold(size_t limit) {
  const size_t fitting = std::ranges::upper_bound(kThresholds, limit) - kThresholds;
  const size_t index = one_in(3) ? below(fitting) : fitting - 1 - below(std::min<size_t>(fitting, 4));
  return std::clamp<size_t>(kThresholds[index] + below(3) - 1, 1, limit);
}

size_t Dice::size() {
  const size_t limit = one_in(10) ? std::end(kThresholds)[-1] + 1 : kUsualLimit + 1;
  return one_in(4) ? between(1, limit) : near_threshold(limit);
}

size_t Dice::length(size_t limit) {
  if (one_in(3)) return limit;
  return one_in(3) ? between(1, limit) : near_threshold(limit);
}

size_t Dice::offset(size_t limit) { return limit == 0 || one_in(3) ? 0 : length(limit); }
