// Rows of bytes. Every transfer, copy and map moves such rows; a plain range is a single one.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

namespace fake {

using Byte = unsigned char;
using Extent = std::array<std::size_t, 3>;  // bytes of a row, rows, slices

struct Span {
  const Byte* begin = nullptr;
  const Byte* end = nullptr;

  bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
};

struct Grid {
  Byte* start = nullptr;
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;

  // A pitch of 0 means that there are no gaps.
  static Grid of(const void* start, const Extent& extent, std::size_t row_pitch = 0, std::size_t slice_pitch = 0) {
    if (row_pitch == 0) row_pitch = extent[0];
    return {static_cast<Byte*>(const_cast<void*>(start)), row_pitch, slice_pitch ? slice_pitch : row_pitch * extent[1]};
  }

  Grid at(std::size_t x, std::size_t y = 0, std::size_t z = 0) const {
    return {start + x + y * row_pitch + z * slice_pitch, row_pitch, slice_pitch};
  }

  Span bounds(const Extent& extent) const { return {start, at(extent[0], extent[1] - 1, extent[2] - 1).start}; }
};

inline void copy(const Grid& from, const Grid& to, const Extent& extent) {
  if (from.start == to.start) return;
  for (std::size_t z = 0; z < extent[2]; ++z) {
    for (std::size_t y = 0; y < extent[1]; ++y) std::memmove(to.at(0, y, z).start, from.at(0, y, z).start, extent[0]);
  }
}

}  // namespace fake
