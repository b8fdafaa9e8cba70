#pragma once

#include "arch/aarch64/decoder.h"

namespace clsan::arch {

// Does what the instruction at `registers.pc` would, to `registers` and the real memory. False if it cannot, and memory
// is then unchanged. Can fault.
bool execute(Registers& registers);

}  // namespace clsan::arch
