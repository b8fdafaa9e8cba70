// The settings in force, and which calls are to go wrong.
#pragma once

#include <string_view>

#include "tests/fake_driver/fake_driver.h"

namespace fake {

enum class Fate { normal, refused, failed };

Settings settings();

// The next number below `limit` that follows from the seed.
std::size_t roll(std::size_t limit);

// Counts a call.
Fate fate_of_call(std::string_view function);

// Of the call that this thread is making.
inline thread_local Fate this_fate = Fate::normal;

}  // namespace fake
