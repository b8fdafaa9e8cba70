// What depends on the program counter is emulated, and the processor runs the rest.
#if defined(__aarch64__)
#include "arch/aarch64/execution.h"

#include <algorithm>
#include <utility>

#include "arch/aarch64/out_of_line.h"

namespace clsan::arch {
namespace {

constexpr unsigned kSourceField = 5;
constexpr unsigned kDestinationField = 0;

constexpr Word with_register(Word word, unsigned low, unsigned number) {
  return (word & ~(Word{31} << low)) | number << low;
}

// One that the instruction does not name, even as the second of a pair.
unsigned spare_register(Word word) {
  const std::array named{field(word, 4, 0) | 1, field(word, 9, 5) | 1, field(word, 14, 10) | 1,
                         field(word, 20, 16) | 1};
  unsigned number = 1;
  while (std::ranges::count(named, number) > 0) number += 2;
  return number;
}

// Runs the instruction with `value` in `spare`, and leaves in `value` what it made of it.
bool run_with(Word word, unsigned spare, std::uint64_t& value, Registers& registers) {
  std::swap(value, registers.x[spare]);
  const bool ran = run_out_of_line(word, registers);
  std::swap(value, registers.x[spare]);
  return ran;
}

// The real stack pointer is the handler's, so another register stands in for the program's.
bool run_plain(Word word, const Decoded& decoded, Registers& registers) {
  const unsigned spare = spare_register(word);
  Word copy = word;
  if (decoded.source_may_be_sp && field(word, 9, 5) == kSpOrZero) copy = with_register(copy, kSourceField, spare);
  if (decoded.destination_may_be_sp && field(word, 4, 0) == kSpOrZero)
    copy = with_register(copy, kDestinationField, spare);
  if (copy == word) return run_out_of_line(word, registers);

  std::uint64_t sp = registers.x[kSpOrZero];
  if (!run_with(copy, spare, sp, registers)) return false;
  // Another stack may have no room for a signal, and may lie inside this one.
  constexpr std::uint64_t kLargestFrame = 64 << 10;
  constexpr Word kMoveToSp = 0x9100001f;
  constexpr unsigned kFirstPreserved = 19;  // by calls. Another stack comes as an argument.
  const bool may_change_stack =
      with_register(word, kSourceField, 0) == kMoveToSp && field(word, 9, 5) < kFirstPreserved;
  const std::uint64_t before = std::exchange(registers.x[kSpOrZero], sp);
  return !may_change_stack && (!decoded.destination_may_be_sp || sp - before + kLargestFrame < 2 * kLargestFrame);
}

bool load_literal(Word word, std::uint64_t address, Registers& registers) {
  // ldr w, ldr x and ldrsw; ldr s, d and q.
  constexpr std::array<Word, 6> kLoads{0xb9400000, 0xf9400000, 0xb9800000, 0xbd400000, 0xfd400000, 0x3dc00000};
  const Word load = kLoads[field(word, 31, 30) + (bit(word, 26) ? 3 : 0)] | field(word, 4, 0);
  const unsigned spare = spare_register(load);
  return run_with(with_register(load, kSourceField, spare), spare, address, registers);
}

// Signs or checks x30 against the stack pointer. The hints for x17 and x16 do the same, or nothing on older processors.
bool sign(bool checks, bool second_key, std::uint64_t& pointer, Registers registers) {
  registers.x[17] = pointer;
  registers.x[16] = registers.x[kSpOrZero];
  constexpr Word kPacia1716 = 0xd503211f;
  if (!run_out_of_line(kPacia1716 | (checks ? 0x80 : 0) | (second_key ? 0x40 : 0), registers)) return false;
  pointer = registers.x[17];
  return true;
}

bool holds(unsigned condition, std::uint64_t flags) {
  const bool negative = bit(flags, 31);
  const bool zero = bit(flags, 30);
  const bool carry = bit(flags, 29);
  const bool overflow = bit(flags, 28);
  const std::array even{
      zero, carry, negative, overflow, carry && !zero, negative == overflow, negative == overflow && !zero};
  return condition >= 14 || even[condition / 2] != bit(condition, 0);
}

}  // namespace

bool execute(Registers& registers) {
  const std::uint64_t pc = registers.pc;
  const Word word = word_at(pc);
  const Decoded decoded = decode(word, registers);
  const std::uint64_t tested = registers.or_zero(field(word, 4, 0));
  const auto branch_if = [&](bool taken, std::int64_t words) {
    if (taken) registers.pc = pc + 4 * words;
    return true;
  };

  registers.pc += 4;
  switch (decoded.kind) {
    case Kind::unsteppable: return false;
    case Kind::plain: return run_plain(word, decoded, registers);
    case Kind::literal: return load_literal(word, decoded.access.bytes.begin, registers);
    case Kind::address: {
      const std::int64_t offset = 4 * signed_field(word, 23, 5) + field(word, 30, 29);
      const std::uint64_t address = bit(word, 31) ? ((pc >> 12) + offset) << 12 : pc + offset;
      if (field(word, 4, 0) != kSpOrZero) registers.x[field(word, 4, 0)] = address;
      return true;
    }
    case Kind::branch:
      if (bit(word, 31)) registers.x[kLinkRegister] = pc + 4;
      return branch_if(true, signed_field(word, 25, 0));
    case Kind::conditional_branch:
      return branch_if(holds(field(word, 3, 0), registers.flags), signed_field(word, 23, 5));
    case Kind::zero_branch:
      return branch_if(((bit(word, 31) ? tested : static_cast<Word>(tested)) != 0) == bit(word, 24),
                       signed_field(word, 23, 5));
    case Kind::bit_branch:
      return branch_if(((tested >> (32 * field(word, 31, 31) + field(word, 23, 19)) & 1) != 0) == bit(word, 24),
                       signed_field(word, 18, 5));
    case Kind::register_branch:
      registers.pc = registers.or_zero(field(word, 9, 5));
      if (bit(word, 21)) registers.x[kLinkRegister] = pc + 4;
      return true;
    case Kind::stack_signature: return sign(bit(word, 7), bit(word, 6), registers.x[kLinkRegister], registers);
    case Kind::authenticated_return:
      registers.pc = registers.x[kLinkRegister];
      return sign(true, bit(word, 10), registers.pc, registers);
  }
  return false;
}

}  // namespace clsan::arch
#endif
