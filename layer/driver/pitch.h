// The pitches of an image's map, which some drivers leave unset.
#pragma once

#include <cstdint>

#include "layer/driver/opencl.h"
#include "model/image_layout.h"

namespace clsan::layer {

// The driver stores a pitch here, and the program gets it only if it does.
class Pitch {
 public:
  explicit Pitch(std::size_t* programs) : programs_(programs) {}

  // For the row pitch. rusticl 22.3 reads that of a 1D array and leaves it unset, so it gets the program's own value.
  void prepare_for(cl_mem_object_type type) {
    if (programs_ && type == CL_MEM_OBJECT_IMAGE1D_ARRAY) value_ = unset_ = *programs_;
  }

  std::size_t* for_driver() { return programs_ ? &value_ : nullptr; }
  bool is_set() const { return value_ != unset_; }
  std::size_t or_zero() const { return is_set() ? value_ : 0; }
  void replace(std::size_t value) { value_ = value; }
  void pass_on() const {
    if (is_set()) *programs_ = value_;
  }

 private:
  std::size_t* programs_;
  std::size_t unset_ = SIZE_MAX;
  std::size_t value_ = unset_;
};

inline bool has_needed_pitches(const model::ImageLayout& image, Extent region, const Pitch& row, const Pitch& slice) {
  const bool needs_row = region[1] > 1 && !image.layers_are_rows;
  const bool needs_slice = region[image.layers_are_rows ? 1 : 2] > 1;
  return (!needs_row || row.is_set()) && (!needs_slice || slice.is_set());
}

}  // namespace clsan::layer
