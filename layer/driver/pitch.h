// The pitches of an image's map, which some drivers leave unset.
#pragma once

#include <cstdint>

#include "model/image_layout.h"

namespace clsan::layer {

// The driver stores a pitch here, and the program gets it only if it does.
class Pitch {
 public:
  explicit Pitch(std::size_t* programs) : programs_(programs) {}

  std::size_t* for_driver() { return programs_ ? &value_ : nullptr; }
  bool is_set() const { return value_ != kUnset; }
  std::size_t or_zero() const { return is_set() ? value_ : 0; }
  void replace(std::size_t value) { value_ = value; }
  void pass_on() const {
    if (is_set()) *programs_ = value_;
  }

 private:
  static constexpr std::size_t kUnset = SIZE_MAX;

  std::size_t* programs_;
  std::size_t value_ = kUnset;
};

inline bool has_needed_pitches(const model::ImageLayout& image, Extent region, const Pitch& row, const Pitch& slice) {
  const bool needs_row = region[1] > 1 && !image.layers_are_rows;
  const bool needs_slice = region[image.layers_are_rows ? 1 : 2] > 1;
  return (!needs_row || row.is_set()) && (!needs_slice || slice.is_set());
}

}  // namespace clsan::layer
