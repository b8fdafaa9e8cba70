// The code that the stepper treats apart from the program's.
#pragma once

#include <span>

#include "base/range.h"

namespace clsan::watch {

enum class Function : std::uint8_t {
  unknown,
  // These run at full speed, judged by their arguments.
  copies,
  fills,
  compares,
  reads_string,
  // These run at full speed, and are not judged.
  opaque,
  leads_to_exec,  // and waits for nothing
  // These end the turn.
  unsteppable,
  exits,
};

// Asks the dynamic linker, and must come before the rest. `hooks` are the functions that clsan stands in front of.
void find_known_code(std::span<const char* const> hooks);

// The function whose first instruction is there.
Function function_at(std::uintptr_t pc);
// Of libc and the dynamic linker, which load whole vectors around the bytes that they need.
bool is_system_code(std::uintptr_t pc);
bool is_linker_code(std::uintptr_t pc);
bool is_own_code(std::uintptr_t pc);

}  // namespace clsan::watch
