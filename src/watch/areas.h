// What the kernel says of this process and its memory. Nothing here uses the program's allocator.
#pragma once

#include <optional>

#include "base/range.h"

namespace clsan::watch {

struct Area {
  Range range;
  bool readable = false;
  bool writable = false;
  bool executable = false;
  bool shared = false;
  bool anonymous = false;
};

// Calls must be serialised.
std::optional<Area> area_at(std::uintptr_t address);
// Before Linux 6.11, area_at() reads the list of all areas, which takes longer than most transfers.
bool areas_are_slow_to_find();
// In a forked child, which must not ask about its parent.
void forget_area_source();

// Whether no second address, of this process or another, can change the bytes.
bool is_private(Range bytes);
bool is_mapped(std::uintptr_t address);

// By a debugger, or the like of strace.
bool is_traced();

// What RLIMIT_AS still allows, if it is set.
std::optional<std::size_t> address_space_left();

}  // namespace clsan::watch
