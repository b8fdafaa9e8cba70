#pragma once

#include <array>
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
  bool contiguous() const { return rows_ == 1; }
  std::size_t row_count() const { return rows_ * slices_; }
  std::size_t size() const { return width_ * row_count(); }
  Range row(std::size_t index) const {
    return Range::of(start_ + index / rows_ * slice_pitch_ + index % rows_ * row_pitch_, width_);
  }
  Range bounds() const { return {start_, start_ + (slices_ - 1) * slice_pitch_ + (rows_ - 1) * row_pitch_ + width_}; }
  std::size_t width() const { return width_; }
  // All rows start a multiple of this apart. Zero for a single row.
  std::size_t period() const { return slices_ == 1 ? row_pitch_ : std::gcd(row_pitch_, slice_pitch_); }
  Footprint moved_to(std::uintptr_t start) const;

  bool overlaps(Range range) const;
  bool overlaps(const Footprint& other) const;

  // May say no for strided footprints that do cover each other.
  bool covers(const Footprint& other) const {
    return contiguous() ? bounds().contains(other.bounds()) : *this == other;
  }
  bool operator==(const Footprint&) const = default;

  template <class Visit>
  void for_each_row(Visit visit) const {
    for (std::size_t index = 0; index < row_count(); ++index) visit(row(index));
  }

 private:
  std::uintptr_t start_ = 0;
  std::size_t width_ = 0;
  std::size_t rows_ = 1;
  std::size_t row_pitch_ = 0;
  std::size_t slices_ = 1;
  std::size_t slice_pitch_ = 0;
};

}  // namespace clsan
