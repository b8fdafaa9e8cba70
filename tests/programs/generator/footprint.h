// Rows of bytes within one piece of memory. A plain range is a single row.
#pragma once

#include <array>
#include <cstring>
#include <string>

#include "generator/dice.h"

using Triple = std::array<size_t, 3>;

struct Footprint {
  size_t start = 0;
  Triple extent{};  // bytes of a row, rows, slices
  size_t row_pitch = 0;
  size_t slice_pitch = 0;

  static Footprint range(size_t start, size_t size) { return rows(start, size, 1, size); }
  static Footprint rows(size_t start, size_t width, size_t count, size_t pitch) {
    return {start, {width, count, 1}, pitch, pitch * count};
  }

  size_t width() const { return extent[0]; }
  size_t row_count() const { return extent[1] * extent[2]; }
  size_t row(size_t index) const { return start + index / extent[1] * slice_pitch + index % extent[1] * row_pitch; }
  size_t end() const { return row(row_count() - 1) + width(); }
  Triple origin() const { return {start % row_pitch, start % slice_pitch / row_pitch, start / slice_pitch}; }
  Footprint moved_by(size_t distance) const { return {start + distance, extent, row_pitch, slice_pitch}; }

  bool overlaps(const Footprint& other) const {
    for (size_t mine = 0, theirs = 0; mine < row_count() && theirs < other.row_count();) {
      if (row(mine) + width() <= other.row(theirs)) {
        ++mine;
      } else if (other.row(theirs) + other.width() <= row(mine)) {
        ++theirs;
      } else {
        return true;
      }
    }
    return false;
  }

  std::string text() const {
    const std::string first = "[" + std::to_string(start) + " +" + std::to_string(width());
    if (row_count() == 1) return first + "]";
    return first + " x" + std::to_string(extent[1]) + " every " + std::to_string(row_pitch) + " x" +
           std::to_string(extent[2]) + " every " + std::to_string(slice_pitch) + "]";
  }
};

inline void copy_rows(const Byte* from, const Footprint& source, Byte* to, const Footprint& target) {
  for (size_t row = 0; row < source.row_count(); ++row)
    std::memcpy(to + target.row(row), from + source.row(row), source.width());
}
