#pragma once

#include "arch/aarch64/decoder.h"

namespace clsan::arch {

// Runs a copy of an instruction on `registers` and the real memory. It must not branch, or use the program counter or
// the stack pointer. False if there is no executable memory for it. Can fault, and `registers` are then as before.
bool run_out_of_line(Word word, Registers& registers);

}  // namespace clsan::arch
