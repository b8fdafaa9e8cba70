#pragma once

#include <cstdint>

#include "arch/machine.h"
#include "base/range.h"

namespace clsan::watch {

using arch::kPageSize;

// What may be done to memory, from least to most.
enum class Protection : std::uint8_t { none, read_only, open };

constexpr Protection needed_for(bool store) { return store ? Protection::open : Protection::read_only; }

inline std::uintptr_t page_floor(std::uintptr_t address) { return address & ~(kPageSize - 1); }
inline std::uintptr_t page_ceiling(std::uintptr_t address) { return page_floor(Range::of(address, kPageSize - 1).end); }
inline Range pages_around(Range range) { return {page_floor(range.begin), page_ceiling(range.end)}; }
inline Range pages_inside(Range range) { return {page_ceiling(range.begin), page_floor(range.end)}; }
inline char* pointer(std::uintptr_t address) { return reinterpret_cast<char*>(address); }

}  // namespace clsan::watch
