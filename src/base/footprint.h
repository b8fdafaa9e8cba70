#pragma once

#include <array>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <numeric>

#include "base/range.h"

namespace clsan {

using Extent = std::array<std::size_t, 3>;

// The exact bytes of a transfer or map: rows of equal width, in slices. The gaps between rows are not part of it.
class Footprint {
 public:
  Footprint() = default;
  Footprint(Range range) : start_(range.begin), width_(range.size()) {}

  // `region` is bytes a row, rows and slices. Empty if the sizes overflow.
  static Footprint strided(std::uintptr_t start, Extent region, std::size_t row_pitch, std::size_t slice_pitch);

  std::uintptr_t start() const { return start_; }
  bool empty() const { return width_ == 0; }
  bool contiguous() const { return !shape_; }
  std::size_t row_count() const { return shape().rows * shape().slices; }
  std::size_t size() const { return width_ * row_count(); }
  Range row(std::size_t index) const {
    const auto [rows, row_pitch, slices, slice_pitch] = shape();
    return Range::of(start_ + index / rows * slice_pitch + index % rows * row_pitch, width_);
  }
  Range bounds() const { return {start_, start_ + (shape_ ? shape_->last_row : 0) + width_}; }
  std::size_t width() const { return width_; }
  // All rows start a multiple of this apart. Zero for a single row.
  std::size_t period() const { return std::gcd(shape().row_pitch, shape().slice_pitch); }
  Footprint moved_to(std::uintptr_t start) const;

  bool overlaps(Range range) const;
  bool overlaps(const Footprint& other) const;

  // May say no for strided footprints that do cover each other.
  bool covers(const Footprint& other) const {
    return contiguous() ? bounds().contains(other.bounds()) : *this == other;
  }
  bool operator==(const Footprint& other) const {
    return start_ == other.start_ && width_ == other.width_ && shape() == other.shape();
  }

  template <class Visit>
  void for_each_row(Visit visit) const {
    for (std::size_t index = 0; index < row_count(); ++index) visit(row(index));
  }

 private:
  // A pitch is zero where there is only one row or slice.
  struct Shape {
    std::size_t rows = 1;
    std::size_t row_pitch = 0;
    std::size_t slices = 1;
    std::size_t slice_pitch = 0;

    bool operator==(const Shape&) const = default;
  };
  struct SharedShape : Shape, boost::intrusive_ref_counter<SharedShape> {
    explicit SharedShape(const Shape& shape) : Shape(shape) {}

    std::size_t last_row = (slices - 1) * slice_pitch + (rows - 1) * row_pitch;  // its offset
  };

  Shape shape() const { return shape_ ? Shape(*shape_) : Shape{}; }

  std::uintptr_t start_ = 0;
  std::size_t width_ = 0;
  boost::intrusive_ptr<const SharedShape> shape_;  // null for a single row, as most footprints are
};

}  // namespace clsan
