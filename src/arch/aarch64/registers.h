// The registers of an interrupted thread, outside its signal frame.
#pragma once

#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdint>

namespace clsan::arch {

// As an operand, this number means the stack pointer or zero, depending on the instruction.
constexpr unsigned kSpOrZero = 31;
constexpr unsigned kLinkRegister = 30;

// The assembly in out_of_line.cpp knows this layout.
struct Registers {
  std::array<std::uint64_t, 32> x;  // the last is the stack pointer
  std::uint64_t flags;
  std::uint64_t pc;
  std::uint64_t fpsr;
  std::uint64_t fpcr;
  std::array<__uint128_t, 32> vectors;

  std::uint64_t or_zero(unsigned number) const { return number == kSpOrZero ? 0 : x[number]; }
};

Registers registers_of(const ucontext_t& context);
void put_back(const Registers& registers, ucontext_t& context);

// One of the records that follow the general registers in a signal frame, or null.
_aarch64_ctx* find_header(const ucontext_t& context, std::uint32_t magic);

template <class Record>
Record* find_record(const ucontext_t& context, std::uint32_t magic) {
  return reinterpret_cast<Record*>(find_header(context, magic));
}

}  // namespace clsan::arch
