// What integer instructions make of their operands and the flags. The processor itself works that out.
#pragma once

#include <cstdint>

namespace clsan::arch {

// The first eight are in the order of their opcodes.
enum class Operation : std::uint8_t { add, or_, adc, sbb, and_, sub, xor_, cmp, test, shl, shr, sar, mov };

constexpr bool has_result(Operation operation) { return operation != Operation::cmp && operation != Operation::test; }

// `size` is 1, 4 or 8 bytes. Returns the new value of the destination, with zeros above that size.
std::uint64_t compute(Operation operation, unsigned size, std::uint64_t destination, std::uint64_t source,
                      std::uint64_t& flags);

// `condition` is the low half of the opcode of a conditional jump, move or set.
bool holds(unsigned condition, std::uint64_t flags);

}  // namespace clsan::arch
