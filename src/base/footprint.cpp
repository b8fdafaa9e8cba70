#include "base/footprint.h"

#include <utility>

namespace clsan {
namespace {

bool add_product(std::size_t& sum, std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(sum, product, &sum);
}

// Of pieces of `length` that lie `pitch` apart from `start`, the first that ends after `point`.
std::size_t first_ending_after(std::uintptr_t point, std::uintptr_t start, std::size_t length, std::size_t pitch) {
  return point < start + length ? 0 : (point - start - length) / pitch + 1;
}

}  // namespace

Footprint Footprint::strided(std::uintptr_t start, Extent region, std::size_t row_pitch, std::size_t slice_pitch) {
  auto [width, rows, slices] = region;
  std::size_t end = start;
  if (width == 0 || rows == 0 || slices == 0 || !add_product(end, width, 1) || !add_product(end, rows - 1, row_pitch) ||
      !add_product(end, slices - 1, slice_pitch)) {
    return {};
  }

  // One form for each set of bytes, so that equal layouts compare equal: rows that touch become one row.
  for (int pass = 0; pass < 2; ++pass) {
    if (rows > 1 && row_pitch > width) break;
    width += (rows - 1) * row_pitch;
    rows = std::exchange(slices, 1);
    row_pitch = slice_pitch;
  }
  if (slices > 1 && slice_pitch == 0) slices = 1;
  if (slices > 1 && slice_pitch == rows * row_pitch) rows *= std::exchange(slices, 1);

  Footprint made(Range::of(start, width));
  if (rows > 1) made.shape_ = new SharedShape({rows, row_pitch, slices, slices > 1 ? slice_pitch : 0});
  return made;
}

Footprint Footprint::moved_to(std::uintptr_t start) const {
  Footprint moved = *this;
  moved.start_ = start;
  return moved;
}

bool Footprint::overlaps(Range range) const {
  if (!bounds().overlaps(range)) return false;
  if (contiguous()) return true;
  const auto [rows, row_pitch, slices, slice_pitch] = shape();
  const std::size_t slice_length = (rows - 1) * row_pitch + width_;
  std::size_t slice = slices > 1 ? first_ending_after(range.begin, start_, slice_length, slice_pitch) : 0;
  for (; slice < slices && start_ + slice * slice_pitch < range.end; ++slice) {
    const std::size_t index = first_ending_after(range.begin, start_ + slice * slice_pitch, width_, row_pitch);
    if (index < rows && row(slice * rows + index).overlaps(range)) return true;
  }
  return false;
}

bool Footprint::overlaps(const Footprint& other) const {
  if (!bounds().overlaps(other.bounds())) return false;
  if (other.row_count() < row_count()) return other.overlaps(*this);
  if (contiguous()) return other.overlaps(bounds());

  // If any two rows of one pitch meet, so do the two that lie as much further up as the later start allows.
  if (shape_->slices == 1 && other.shape_->slices == 1 && shape_->row_pitch == other.shape_->row_pitch)
    return start_ < other.start_ ? overlaps(other.row(0)) : other.overlaps(row(0));

  // Side by side, as columns of a common pitch.
  const std::size_t pitch = std::gcd(period(), other.period());
  const std::size_t apart = (other.start_ % pitch + pitch - start_ % pitch) % pitch;
  if (apart >= width_ && pitch - apart >= other.width_) return false;

  for (std::size_t index = 0; index < row_count(); ++index) {
    if (other.overlaps(row(index))) return true;
  }
  return false;
}

}  // namespace clsan
