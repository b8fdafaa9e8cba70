#pragma once

#include <unistd.h>

#include <cstdint>

#include "base/range.h"

namespace clsan::watch {

inline std::size_t page_size() { return getpagesize(); }
// What one page table maps. The kernel moves such a piece in one step if both addresses are aligned to it.
inline std::size_t page_table_span() { return page_size() / sizeof(std::uint64_t) * page_size(); }

// What may be done to memory, from least to most.
enum class Protection : std::uint8_t { none, read_only, open };

constexpr Protection needed_for(bool store) { return store ? Protection::open : Protection::read_only; }

inline std::uintptr_t page_floor(std::uintptr_t address) { return address & ~(page_size() - 1); }
inline std::uintptr_t page_ceiling(std::uintptr_t address) {
  return page_floor(Range::of(address, page_size() - 1).end);
}
inline Range pages_around(Range range) { return {page_floor(range.begin), page_ceiling(range.end)}; }
inline Range pages_inside(Range range) { return {page_ceiling(range.begin), page_floor(range.end)}; }
inline char* pointer(std::uintptr_t address) { return reinterpret_cast<char*>(address); }

}  // namespace clsan::watch
