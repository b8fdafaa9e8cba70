// Random choices that are the same for one seed on every platform.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

using Byte = unsigned char;
using Bytes = std::vector<Byte>;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t next() { return engine_(); }
  size_t below(size_t limit) { return next() % limit; }
  size_t between(size_t low, size_t high) { return low + below(high - low + 1); }
  bool one_in(size_t chances) { return below(chances) == 0; }

  template <typename List>
  auto& pick(List& list) {
    return list[below(std::size(list))];
  }

  Bytes bytes(size_t count);

  // These favour the sizes at which a checker changes its ways, and their neighbours.
  size_t size();
  size_t length(size_t limit);  // from 1 to `limit`
  size_t offset(size_t limit);  // from 0 to `limit`

 private:
  size_t near_threshold(size_t limit);

  std::mt19937_64 engine_;
};
