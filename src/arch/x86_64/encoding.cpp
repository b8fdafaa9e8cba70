#include "arch/x86_64/encoding.h"

#include "base/range.h"

namespace clsan::arch {

Encoding::Encoding(const ucontext_t& context, std::uintptr_t start) : context_(context), at_(start) {
  read_prefixes();
  read_opcode();
}

void Encoding::read_prefixes() {
  bool is_short = false;
  for (std::size_t count = 0; count < kLongestInstruction; ++count, ++at_) {
    const std::uint8_t byte = peek();
    if (byte == 0x66) {
      is_short = true;
    } else if (byte == 0xf2 || byte == 0xf3) {
      opcode_.prefix = byte == 0xf2 ? Prefix::xf2 : Prefix::xf3;
    } else if (byte == 0x64) {
      segment_ = address_of(__builtin_thread_pointer());
    } else if (byte == 0x65 || byte == 0x67) {
      has_plain_address_ = false;
    } else if (byte != 0xf0 && byte >> 4 != 4 && (byte & 0xe7) != 0x26) {
      break;
    }
    rex_ = byte >> 4 == 4 ? byte : 0;
    has_only_rex_ &= rex_ != 0 && count == 0;
  }
  if (is_short && opcode_.prefix == Prefix::none) opcode_.prefix = Prefix::x66;
  opcode_.is_wide = (rex_ & 8) != 0;
  opcode_.integer_size = opcode_.is_wide ? 8 : is_short ? 2 : 4;
}

void Encoding::read_opcode() {
  opcode_.byte = take<std::uint8_t>();
  if (opcode_.byte == 0xc4 || opcode_.byte == 0xc5 || opcode_.byte == 0x62) return read_vex();
  if (opcode_.byte != 0x0f) return;
  opcode_.map = peek() == 0x38 ? OpcodeMap::x0f38 : peek() == 0x3a ? OpcodeMap::x0f3a : OpcodeMap::x0f;
  if (opcode_.map != OpcodeMap::x0f) ++at_;
  opcode_.byte = take<std::uint8_t>();
}

void Encoding::read_vex() {
  const bool is_brief = opcode_.byte == 0xc5;
  is_evex_ = opcode_.byte == 0x62;
  const std::uint8_t first = is_brief ? 0xe1 : take<std::uint8_t>();
  const auto second = take<std::uint8_t>();
  const unsigned map = first & (is_evex_ ? 0x0f : 0x1f);
  is_understood_ = map >= 1 && map <= 3;
  rex_ = (first >> 5) ^ 7;
  opcode_.map = static_cast<OpcodeMap>(map);
  opcode_.prefix = static_cast<Prefix>(second & 3);
  opcode_.has_vex = true;
  opcode_.is_wide = !is_brief && (second & 0x80) != 0;
  opcode_.vector_size = second & 4 ? 32 : 16;
  if (is_evex_) {
    const auto third = take<std::uint8_t>();
    const bool is_masked = (third & 7) != 0;
    is_understood_ &= !is_masked && (second & 4) != 0;
    opcode_.vector_size = 16 << (third >> 5 & 3);
    is_broadcast_ = (third & 0x10) != 0;
  }
  opcode_.byte = take<std::uint8_t>();
}

std::uintptr_t Encoding::take_address(OperandUse use) {
  constexpr unsigned kHasIndex = 4;
  constexpr unsigned kNoBase = 5;
  const unsigned mode = peek() >> 6;
  unsigned base = take<std::uint8_t>() & 7;
  std::uintptr_t sum = 0;
  if (base == kHasIndex) {
    const auto scaled = take<std::uint8_t>();
    const unsigned index = (scaled >> 3 & 7) | (rex_ & 2) << 2;
    if (index != kStackPointer) sum = numbered(index) << (scaled >> 6);
    base = scaled & 7;
    if (mode == 0 && base == kNoBase) return sum + take<std::int32_t>();
  } else if (mode == 0 && base == kNoBase) {
    const auto distance = take<std::int32_t>();
    return at_ + use.immediate_size + distance;
  }
  sum += numbered(base | (rex_ & 1) << 3);
  if (mode == 1) return sum + std::intptr_t{take<std::int8_t>()} * (is_evex_ ? use.size : 1);
  return mode == 2 ? sum + take<std::int32_t>() : sum;
}

}  // namespace clsan::arch
