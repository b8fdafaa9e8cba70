#pragma once

#include <ucontext.h>

#include <array>
#include <cstring>

#include "arch/x86_64/opcodes.h"

namespace clsan::arch {

// In the order of their numbers.
constexpr std::array kRegisters{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
constexpr unsigned kStackPointer = 4;
constexpr std::size_t kLongestInstruction = 15;

// Reads one instruction from its start, and no byte that it is not asked for. Reading can fault.
class Encoding {
 protected:
  // Reads the prefixes and the opcode.
  Encoding(const ucontext_t& context, std::uintptr_t start);

  template <class T>
  T take() {
    T value;
    std::memcpy(&value, reinterpret_cast<const void*>(at_), sizeof value);
    at_ += sizeof value;
    return value;
  }
  std::uint8_t peek() const { return *reinterpret_cast<const std::uint8_t*>(at_); }
  std::uintptr_t value_of(int name) const { return context_.uc_mcontext.gregs[name]; }
  std::uintptr_t numbered(unsigned number) const { return value_of(kRegisters[number]); }

  bool is_plain(std::uint8_t byte) const { return opcode_.map == OpcodeMap::plain && opcode_.byte == byte; }

  // These look at the ModRM byte.
  bool names_memory() const { return peek() >> 6 != 3; }
  unsigned extension() const { return peek() >> 3 & 7; }
  unsigned first_register() const { return extension() | (rex_ & 4) << 1; }
  unsigned second_register() const { return (peek() & 7) | (rex_ & 1) << 3; }

  // Takes the ModRM byte and what belongs to it. The result is without the segment.
  std::uintptr_t take_address(OperandUse use);

  const ucontext_t& context_;
  std::uintptr_t at_;
  Opcode opcode_;
  unsigned rex_ = 0;
  std::uintptr_t segment_ = 0;
  bool has_only_rex_ = true;  // as its prefix, if any
  bool has_plain_address_ = true;
  bool is_understood_ = true;
  bool is_broadcast_ = false;

 private:
  void read_prefixes();
  void read_opcode();
  void read_vex();

  bool is_evex_ = false;
};

}  // namespace clsan::arch
