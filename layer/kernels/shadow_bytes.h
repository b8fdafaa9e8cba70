// The contents of a kernel's shadow, as launch_layout.h defines them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/footprint.h"
#include "rewrite/launch_layout.h"

namespace clsan::layer {

// The bytes of shadow that stand for these bytes of storage.
inline Range shadow_of(Range bytes) {
  constexpr std::size_t kScale = rewrite::kShadowScale;
  return bytes.empty() ? Range{} : Range{bytes.begin / kScale, (bytes.end + kScale - 1) / kScale};
}

inline Range storage_of(Range shadow) {
  return {shadow.begin * rewrite::kShadowScale, shadow.end * rewrite::kShadowScale};
}

// `part` is in bytes of shadow, and `unwritten` in bytes of storage, sorted.
std::vector<std::uint8_t> make_shadow(Range part, rewrite::ShadowState written, std::span<const Range> unwritten);

// Bytes of storage, given in rising order. Runs at equal steps become one footprint.
class Pieces {
 public:
  void add(Range run);

  // With too many, what follows the last is given with its gaps.
  std::vector<Footprint> footprints() const;
  Range bounds() const { return bounds_; }

 private:
  struct Rows {
    std::uintptr_t start = 0;
    std::size_t width = 0;
    std::size_t count = 1;
    std::size_t pitch = 0;
  };

  void close_run();

  std::vector<Rows> rows_;
  Range run_;  // the next may continue it
  Range bounds_;
};

struct Touched {
  // `shadow` starts at byte `first` of the whole.
  void add(std::size_t first, std::span<const std::uint8_t> shadow);

  Pieces loaded;  // and not stored
  Pieces stored;
};

}  // namespace clsan::layer
