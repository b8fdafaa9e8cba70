// Random choices that are the same for one seed on every platform.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }
  size_t between(size_t low, size_t high) { return low + below(high - low + 1); }
  bool one_in(size_t chances) { return below(chances) == 0; }

  template <typename List>
  auto& pick(List& list) {
    return list[below(list.size())];
  }

 private:
  std::mt19937_64 engine_;
};
