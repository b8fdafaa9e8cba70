// What the instructions that compilers commonly emit do with their memory operand.
//
// One that is not listed is taken to touch nothing. That is right for lea, nop and prefetch, and is the safe answer
// for those that may not use all of their operand: conditional moves, masked moves, gathers and scatters.
#pragma once

#include <cstdint>

namespace clsan::arch {

enum class OpcodeMap : std::uint8_t { plain, x0f, x0f38, x0f3a };

// In the order of VEX's field.
enum class Prefix : std::uint8_t { none, x66, xf3, xf2 };

struct Opcode {
  OpcodeMap map = OpcodeMap::plain;
  std::uint8_t byte = 0;
  Prefix prefix = Prefix::none;
  std::uint8_t extension = 0;  // the middle field of the ModRM byte
  bool has_vex = false;        // or EVEX
  bool is_wide = false;        // the W bit
  std::uint8_t integer_size = 4;
  std::uint8_t vector_size = 16;
};

struct OperandUse {
  std::uint8_t size = 0;  // zero if the instruction is not listed
  bool store = false;
  std::uint8_t immediate_size = 0;
};

OperandUse operand_use(const Opcode& opcode);

}  // namespace clsan::arch
