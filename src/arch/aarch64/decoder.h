// What an instruction is, and which bytes it is about to touch.
#pragma once

#include "arch/aarch64/registers.h"
#include "arch/stepping.h"

namespace clsan::arch {

using Word = std::uint32_t;

inline Word word_at(std::uintptr_t pc) { return *reinterpret_cast<const Word*>(pc); }
constexpr bool bit(Word word, unsigned number) { return (word >> number & 1) != 0; }
constexpr unsigned field(Word word, unsigned high, unsigned low) { return word << (31 - high) >> (31 - high + low); }
constexpr std::int64_t signed_field(Word word, unsigned high, unsigned low) {
  return static_cast<std::int32_t>(word << (31 - high)) >> (31 - high + low);
}

enum class Kind : std::uint8_t {
  // Exclusives, whose monitor a trap would clear; system calls; SVE and SME; memory tags; whatever is not known.
  unsteppable,
  plain,                // does the same at any address
  address,              // adr, adrp
  literal,              // a load from an offset to the program counter
  branch,               // b, bl
  conditional_branch,   // b.cond
  zero_branch,          // cbz, cbnz
  bit_branch,           // tbz, tbnz
  register_branch,      // br, blr, ret
  stack_signature,      // paciasp, autiasp and their like
  authenticated_return  // retaa, retab
};

struct Decoded {
  Kind kind = Kind::unsteppable;
  MemoryAccess access;
  // Which of its operands name the stack pointer if their number is 31.
  bool source_may_be_sp = false;
  bool destination_may_be_sp = false;
};

Decoded decode(Word word, const Registers& registers);

// Also of instructions that cannot be stepped.
bool stores(Word word);

}  // namespace clsan::arch
