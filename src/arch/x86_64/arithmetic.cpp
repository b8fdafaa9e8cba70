#include "arch/x86_64/arithmetic.h"

#include <array>

namespace clsan::arch {
namespace {

constexpr std::uint64_t kCarry = 0x1;
constexpr std::uint64_t kParity = 0x4;
constexpr std::uint64_t kAdjust = 0x10;
constexpr std::uint64_t kZero = 0x40;
constexpr std::uint64_t kSign = 0x80;
constexpr std::uint64_t kOverflow = 0x800;
constexpr std::uint64_t kLowFlags = kCarry | kParity | kAdjust | kZero | kSign;

// ah has the low flags, and al the overflow, which the addition sets again. Unlike pushf, this needs no stack.
#define RUN(instruction)                                           \
  asm("add $127, %%al\nsahf\n" instruction ", %0\nlahf\nseto %%al" \
      : "+&r"(destination), "+&a"(packed)                          \
      : "c"(source)                                                \
      : "cc");                                                     \
  break

template <class Integer>
Integer compute(Operation operation, Integer destination, Integer source, std::uint64_t& flags) {
  std::uint16_t packed = (flags & kLowFlags) << 8 | ((flags & kOverflow) != 0);
  switch (operation) {
    case Operation::add: RUN("add %2");
    case Operation::or_: RUN("or %2");
    case Operation::adc: RUN("adc %2");
    case Operation::sbb: RUN("sbb %2");
    case Operation::and_: RUN("and %2");
    case Operation::sub: RUN("sub %2");
    case Operation::xor_: RUN("xor %2");
    case Operation::cmp: RUN("cmp %2");
    case Operation::test: RUN("test %2");
    case Operation::shl: RUN("shl %%cl");
    case Operation::shr: RUN("shr %%cl");
    case Operation::sar: RUN("sar %%cl");
    case Operation::mov: return source;
  }
  flags = (flags & ~(kLowFlags | kOverflow)) | (packed >> 8 & kLowFlags) | (packed & 1 ? kOverflow : 0);
  return destination;
}

}  // namespace

std::uint64_t compute(Operation operation, unsigned size, std::uint64_t destination, std::uint64_t source,
                      std::uint64_t& flags) {
  if (size == 1) return compute<std::uint8_t>(operation, destination, source, flags);
  if (size == 4) return compute<std::uint32_t>(operation, destination, source, flags);
  return compute<std::uint64_t>(operation, destination, source, flags);
}

bool holds(unsigned condition, std::uint64_t flags) {
  const auto any = [&](std::uint64_t wanted) { return (flags & wanted) != 0; };
  const bool is_less = any(kSign) != any(kOverflow);
  const std::array even{any(kOverflow), any(kCarry),  any(kZero), any(kCarry | kZero),
                        any(kSign),     any(kParity), is_less,    is_less || any(kZero)};
  return even[condition / 2] != (condition % 2 == 1);
}

}  // namespace clsan::arch
