// The groups and fields are those of the index of A64 encodings in Arm's reference manual.
#if defined(__aarch64__)
#include "arch/aarch64/decoder.h"

#include <algorithm>

#include "arch/machine.h"

namespace clsan::arch {
namespace {

// A load or store, relative to its base register.
struct Operand {
  std::size_t size = 0;  // zero for a prefetch
  bool store = false;
  std::int64_t offset = 0;
  bool may_step = true;
};

constexpr Operand kUnknown{.may_step = false};

Operand exclusive_or_ordered(Word word) {
  const std::size_t size = 1U << field(word, 31, 30);
  if (bit(word, 23)) return {size, bit(word, 21) || !bit(word, 22)};  // cas, ldar, stlr
  if (bit(word, 21) && !bit(word, 31)) return {8 * size, true};       // casp
  return {bit(word, 21) ? 2 * size : size, !bit(word, 22), 0, false};
}

Operand structures(Word word) {
  const bool store = !bit(word, 22);
  if (!bit(word, 24)) {
    constexpr std::array<std::uint8_t, 16> kVectors{4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    const std::size_t vectors = kVectors[field(word, 15, 12)];
    return vectors == 0 ? kUnknown : Operand{vectors * (bit(word, 30) ? 16 : 8), store};
  }
  const std::size_t elements = 2 * field(word, 13, 13) + field(word, 21, 21) + 1;
  const std::array scales{0U, 1U, 2 + field(word, 10, 10), field(word, 11, 10)};
  return {elements << scales[field(word, 15, 14)], store};
}

Operand pair(Word word) {
  const unsigned width = field(word, 31, 30);
  const bool is_vector = bit(word, 26);
  const bool store = !bit(word, 22);
  const bool sets_tag = !is_vector && width == 1 && store;
  if (width == 3 || sets_tag) return {.store = store, .may_step = false};
  const std::int64_t size = is_vector ? 4 << width : width == 2 ? 8 : 4;
  const bool is_post_indexed = field(word, 24, 23) == 1;
  return {static_cast<std::size_t>(2 * size), store, is_post_indexed ? 0 : signed_field(word, 21, 15) * size};
}

Operand atomic(Word word) {
  constexpr unsigned kSwap = 8;
  constexpr unsigned kLoadAcquire = 12;
  const unsigned operation = field(word, 15, 12);
  if (bit(word, 26) || (operation > kSwap && operation != kLoadAcquire)) return kUnknown;
  return {1U << field(word, 31, 30), operation != kLoadAcquire};
}

Operand single(Word word, const Registers& registers) {
  if (!bit(word, 24) && bit(word, 21) && field(word, 11, 10) != 2) return bit(word, 10) ? kUnknown : atomic(word);
  const bool is_vector = bit(word, 26);
  const unsigned scale = is_vector && bit(word, 23) ? 4 : field(word, 31, 30);
  if (!is_vector && scale == 3 && field(word, 23, 22) == 2) return {};
  Operand operand{1U << scale, is_vector ? !bit(word, 22) : field(word, 23, 22) == 0};
  if (bit(word, 24)) {
    operand.offset = field(word, 21, 10) << scale;
  } else if (bit(word, 21)) {
    const std::uint64_t whole = registers.or_zero(field(word, 20, 16));
    const std::int64_t half = bit(word, 15) ? std::int64_t{static_cast<std::int32_t>(whole)} : static_cast<Word>(whole);
    operand.offset = (bit(word, 13) ? static_cast<std::int64_t>(whole) : half) << (bit(word, 12) ? scale : 0);
  } else if (field(word, 11, 10) != 1) {
    operand.offset = signed_field(word, 20, 12);
  }
  return operand;
}

Operand operand_of(Word word, const Registers& registers) {
  if (field(word, 29, 24) == 0b001000) return exclusive_or_ordered(word);
  if (field(word, 29, 25) == 0b00110 && !bit(word, 31)) return structures(word);
  if (field(word, 29, 27) == 0b101) return pair(word);
  if (field(word, 29, 27) == 0b111) return single(word, registers);
  if (field(word, 29, 24) == 0b011001 && !bit(word, 21) && field(word, 11, 10) == 0)  // ldapur, stlur
    return {1U << field(word, 31, 30), field(word, 23, 22) == 0, signed_field(word, 20, 12)};
  return kUnknown;
}

Decoded load_or_store(Word word, const Registers& registers) {
  if (field(word, 29, 27) == 0b011 && !bit(word, 24)) {
    const unsigned width = field(word, 31, 30);
    if (width == 3) return {};
    const std::size_t size = bit(word, 26) ? 4 << width : width == 1 ? 8 : 4;
    return {Kind::literal, {Range::of(registers.pc + 4 * signed_field(word, 23, 5), size)}};
  }
  const Operand operand = operand_of(word, registers);
  const Range bytes = Range::of(registers.x[field(word, 9, 5)] + operand.offset, operand.size);
  return {operand.may_step ? Kind::plain : Kind::unsteppable, {bytes, operand.store}, true};
}

Decoded with_immediate(Word word) {
  switch (field(word, 25, 23)) {
    case 0:
    case 1: return {Kind::address};
    case 2: return {Kind::plain, {}, true, !bit(word, 29)};             // add, sub
    case 3: return {};                                                  // addg
    case 4: return {Kind::plain, {}, false, field(word, 30, 29) != 3};  // and, orr, eor
    default: return {Kind::plain};
  }
}

Decoded with_registers(Word word) {
  if (field(word, 28, 24) == 0b01011 && bit(word, 21)) return {Kind::plain, {}, true, !bit(word, 29)};  // add, extended
  if (field(word, 28, 21) != 0b11010110) return {Kind::plain};
  // Those that sign or tag pointers can name the stack pointer too.
  constexpr std::array kOnPointers{0U, 4U, 5U, 12U};
  const bool on_pointers =
      bit(word, 30) ? field(word, 20, 16) != 0 : std::ranges::count(kOnPointers, field(word, 15, 10)) > 0;
  return {on_pointers ? Kind::unsteppable : Kind::plain};
}

Kind hint(unsigned number) {
  if (number >= 25 && number <= 31 && number % 2 == 1) return Kind::stack_signature;
  // nop, yield, xpaclri, the signatures of x17, csdb, and bti.
  constexpr std::array kHarmless{0U, 1U, 7U, 8U, 10U, 12U, 14U, 20U, 32U, 34U, 36U, 38U};
  return std::ranges::count(kHarmless, number) > 0 ? Kind::plain : Kind::unsteppable;
}

Kind branch_or_system(Word word) {
  if (field(word, 30, 26) == 0b00101) return Kind::branch;
  if (field(word, 31, 24) == 0x54) return Kind::conditional_branch;
  if (field(word, 30, 25) == 0b011010) return Kind::zero_branch;
  if (field(word, 30, 25) == 0b011011) return Kind::bit_branch;
  if ((word & 0xff9ffc1f) == 0xd61f0000 && field(word, 22, 21) != 3) return Kind::register_branch;
  if ((word | 0x400) == 0xd65f0fff) return Kind::authenticated_return;
  if ((word & 0xfffff01f) == 0xd503201f) return hint(field(word, 11, 5));
  if ((word & 0xfffff09f) == 0xd503309f) return Kind::plain;  // barriers

  // Reading the thread pointer, the size of a cache block or the clock; reading or setting flags and the modes of
  // floats.
  constexpr std::array<Word, 9> kMoves{0xd53bd040, 0xd53b00e0, 0xd53be040, 0xd53b4200, 0xd51b4200,
                                       0xd53b4400, 0xd51b4400, 0xd53b4420, 0xd51b4420};
  return std::ranges::count(kMoves, word & ~Word{31}) > 0 ? Kind::plain : Kind::unsteppable;
}

}  // namespace

Decoded decode(Word word, const Registers& registers) {
  if (bit(word, 27) && !bit(word, 25)) return load_or_store(word, registers);
  if (field(word, 28, 26) == 0b100) return with_immediate(word);
  if (field(word, 28, 26) == 0b101) return {branch_or_system(word)};
  if (field(word, 27, 25) == 0b101) return with_registers(word);
  return {field(word, 27, 25) == 0b111 ? Kind::plain : Kind::unsteppable};
}

bool stores(Word word) {
  const bool clears_block = (word & ~Word{31}) == 0xd50b7420;  // dc zva
  const bool is_sve_store = field(word, 31, 25) == 0b1110010;
  return clears_block || is_sve_store || decode(word, {}).access.store;
}

Instruction next_instruction(const ucontext_t& context) {
  const std::uintptr_t pc = program_counter(context);
  const Word word = word_at(pc);
  const Decoded decoded = decode(word, registers_of(context));
  const bool calls = decoded.kind == Kind::branch && bit(word, 31);
  return {{decoded.access}, calls ? pc + 4 * signed_field(word, 25, 0) : 0, decoded.kind != Kind::unsteppable};
}

}  // namespace clsan::arch
#endif
