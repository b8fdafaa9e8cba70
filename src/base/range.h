#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace clsan {

inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// Half-open: addresses in the process, or offsets in a storage.
struct Range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static Range of(std::uintptr_t begin, std::size_t size) {
    return {begin, size > UINTPTR_MAX - begin ? UINTPTR_MAX : begin + size};
  }
  static Range of(const void* begin, std::size_t size) { return of(address_of(begin), size); }

  bool empty() const { return end <= begin; }
  std::size_t size() const { return empty() ? 0 : end - begin; }
  bool contains(std::uintptr_t point) const { return begin <= point && point < end; }
  bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(Range other) const { return !(*this & other).empty(); }
  Range operator&(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  // The least range that holds both.
  Range operator|(Range other) const {
    return empty() ? other : other.empty() ? *this : Range{std::min(begin, other.begin), std::max(end, other.end)};
  }
  Range operator+(std::uintptr_t offset) const { return {begin + offset, end + offset}; }
  Range operator-(std::uintptr_t offset) const { return {begin - offset, end - offset}; }
  bool operator==(const Range&) const = default;
};

constexpr Range kEverywhere{0, UINTPTR_MAX};

}  // namespace clsan
