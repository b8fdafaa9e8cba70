// Runs the commonest integer instructions in the handler, since a trap costs far more.
//
// A fault must come from the processor: the program may handle it, and this handler cannot survive a SIGBUS. So the
// first instruction in a page, and the first store to one, are left to the processor, and of memory only the stack is
// touched. So are calls and returns, because it may keep a shadow stack.
#include <optional>
#include <span>
#include <utility>

#include "arch/machine.h"
#include "arch/stepping.h"
#include "arch/x86_64/arithmetic.h"
#include "arch/x86_64/encoding.h"

namespace clsan::arch {
namespace {

// The signal's frame lies below the red zone, whose last word run_to_return() may need.
constexpr std::uintptr_t kUsableRedZone = 120;
constexpr std::uintptr_t kUsableStack = 16 << 10;

constexpr std::uintptr_t kSmallestPage = 4096;

std::uintptr_t& slot_for(std::uintptr_t address, std::span<std::uintptr_t> pages) {
  return pages[address / kSmallestPage % pages.size()];
}

void prove(std::uintptr_t address, std::span<std::uintptr_t> pages) {
  slot_for(address, pages) = address / kSmallestPage;
}

// If not, the caller refuses, and so the processor proves the page when `will_be` says that it uses it.
bool is_proven(std::uintptr_t address, std::span<std::uintptr_t> pages, bool will_be) {
  if (slot_for(address, pages) == address / kSmallestPage) return true;
  if (will_be) prove(address, pages);
  return false;
}

constexpr unsigned kAccumulator = 0;
constexpr unsigned kFramePointer = 5;

// A register, or bytes of the stack.
struct Operand {
  unsigned size;
  unsigned number = 0;
  std::uintptr_t address = 0;
};
using Usable = std::optional<Operand>;

// Each instruction has one destination, and writes it last of what can fault or be refused.
class Emulator : Encoding {
 public:
  Emulator(ucontext_t& context, std::uintptr_t trapped_sp, ProvenPages& proven)
      : Encoding(context, program_counter(context)),
        registers_(context.uc_mcontext.gregs),
        stack_(Range::of(trapped_sp - kUsableRedZone, kUsableStack)),
        proven_(proven),
        flags_(value_of(REG_EFL)) {}

  bool run() {
    if (opcode_.has_vex || opcode_.map > OpcodeMap::x0f) return false;
    if (!skip_padding() && !(has_only_rex_ && (opcode_.map == OpcodeMap::plain ? run_plain() : run_0f()))) return false;
    registers_[REG_RIP] = static_cast<greg_t>(at_);
    registers_[REG_EFL] = static_cast<greg_t>(flags_);
    return true;
  }

 private:
  // endbr64, and the long forms of nop.
  bool skip_padding() {
    if (opcode_.map != OpcodeMap::x0f) return false;
    if (opcode_.byte == 0x1e && opcode_.prefix == Prefix::xf3 && peek() == 0xfa) return ++at_, true;
    if (opcode_.byte != 0x1f || extension() != 0 || !names_memory()) return false;
    take_address({});
    return true;
  }

  bool run_plain() {
    const unsigned byte = opcode_.byte;
    const unsigned full = opcode_.integer_size;
    const unsigned size = byte & 1 ? full : 1;
    const unsigned in_opcode = (byte & 7) | (rex_ & 1) << 3;
    if (byte < 0x40 && (byte & 7) < 4) return between_operands(static_cast<Operation>(byte >> 3), size);
    if (byte < 0x40 && (byte & 7) < 6) return on_accumulator(static_cast<Operation>(byte >> 3), size);
    if (byte >> 3 == 0x50 >> 3) return push(numbered(in_opcode));
    if (byte >> 3 == 0x58 >> 3) return pop(in_opcode, numbered(kStackPointer));
    if (byte >> 4 == 7) return jump(take<std::int8_t>(), holds(byte & 15, flags_));
    if (byte >> 3 == 0xb8 >> 3)
      return write(in_register(in_opcode, full), full == 8 ? take<std::uint64_t>() : take<std::uint32_t>());
    switch (byte) {
      case 0x63: return full == 8 && extend(4, true);
      case 0x68: return push(take_immediate(4));
      case 0x6a: return push(take_immediate(1));
      case 0x80:
      case 0x81: return with_immediate(static_cast<Operation>(extension()), size, size);
      case 0x83: return with_immediate(static_cast<Operation>(extension()), size, 1);
      case 0x84:
      case 0x85: return between_operands(Operation::test, size);
      case 0x88:
      case 0x89:
      case 0x8a:
      case 0x8b: return between_operands(Operation::mov, size);
      case 0x8d: return load_address();
      case 0x90: return rex_ == 0;
      case 0xa8:
      case 0xa9: return on_accumulator(Operation::test, size);
      case 0xc1: return shift();
      case 0xc6:
      case 0xc7: return extension() == 0 && with_immediate(Operation::mov, size, size);
      case 0xc9: return pop(kFramePointer, numbered(kFramePointer));
      case 0xe9: return jump(take<std::int32_t>(), true);
      case 0xeb: return jump(take<std::int8_t>(), true);
      case 0xf6:
      case 0xf7: return extension() == 0 && with_immediate(Operation::test, size, size);
      default: return false;
    }
  }

  bool run_0f() {
    const unsigned byte = opcode_.byte;
    const bool condition = holds(byte & 15, flags_);
    if (byte >> 4 == 4) return move_if(condition);
    if (byte >> 4 == 8) return jump(take<std::int32_t>(), condition);
    if (byte >> 4 == 9) return write(take_operand(1, true), condition);
    return (byte & 0xf6) == 0xb6 && extend(byte & 1 ? 2 : 1, (byte & 8) != 0);
  }

  bool between_operands(Operation operation, unsigned size) {
    const Usable first = in_register(first_register(), size);
    const bool ends_in_first = (opcode_.byte & 2) != 0;
    const Usable second = take_operand(size, !ends_in_first && has_result(operation));
    if (!first || !second) return false;
    return ends_in_first ? apply(operation, first, read(*second)) : apply(operation, second, read(*first));
  }

  bool on_accumulator(Operation operation, unsigned size) {
    return apply(operation, in_register(kAccumulator, size), take_immediate(size));
  }

  bool with_immediate(Operation operation, unsigned size, unsigned immediate_size) {
    const Usable destination = take_operand(size, has_result(operation), immediate_size);
    return apply(operation, destination, take_immediate(immediate_size));
  }

  bool shift() {
    const unsigned kind = extension();
    const Operation operation = kind == 4 ? Operation::shl : kind == 5 ? Operation::shr : Operation::sar;
    return (kind == 4 || kind == 5 || kind == 7) && with_immediate(operation, opcode_.integer_size, 1);
  }

  bool extend(unsigned size, bool is_signed) {
    const Usable destination = in_register(first_register(), opcode_.integer_size);
    const Usable source = take_operand(size, false);
    if (!source) return false;
    const unsigned unused = 64 - 8 * size;
    const std::uint64_t value = read(*source);
    return write(destination, is_signed ? static_cast<std::int64_t>(value << unused) >> unused : value);
  }

  // It loads, and clears the upper half, whether the condition holds or not.
  bool move_if(bool condition) {
    const Usable destination = in_register(first_register(), opcode_.integer_size);
    const Usable source = take_operand(opcode_.integer_size, false);
    if (!destination || !source) return false;
    const std::uint64_t value = read(*source);
    return write(destination, condition ? value : read(*destination));
  }

  bool load_address() {
    const Usable destination = in_register(first_register(), opcode_.integer_size);
    return names_memory() && write(destination, take_address({}));
  }

  bool push(std::uint64_t value) {
    if (!write(on_stack(numbered(kStackPointer) - 8, 8, true), value)) return false;
    registers_[REG_RSP] -= 8;
    return true;
  }

  bool pop(unsigned number, std::uintptr_t address) {
    const Usable top = on_stack(address, 8, false);
    if (!top || number == kStackPointer || !write(in_register(number, 8), read(*top))) return false;
    registers_[REG_RSP] = static_cast<greg_t>(address) + 8;
    return true;
  }

  bool jump(std::intptr_t distance, bool is_taken) {
    if (is_taken) at_ += distance;
    return true;
  }

  bool apply(Operation operation, Usable destination, std::uint64_t source) {
    if (!destination) return false;
    const std::uint64_t old = operation == Operation::mov ? 0 : read(*destination);
    const std::uint64_t result = compute(operation, destination->size, old, source, flags_);
    return !has_result(operation) || write(destination, result);
  }

  std::int64_t take_immediate(unsigned size) { return size == 1 ? take<std::int8_t>() : take<std::int32_t>(); }

  Usable take_operand(unsigned size, bool stores, unsigned immediate_size = 0) {
    const auto bytes_after = static_cast<std::uint8_t>(std::min(immediate_size, 4U));
    if (names_memory()) return on_stack(take_address({.immediate_size = bytes_after}), size, stores);
    const unsigned number = second_register();
    ++at_;
    return in_register(number, size);
  }

  Usable in_register(unsigned number, unsigned size) const {
    const bool is_high_byte = size == 1 && rex_ == 0 && number >= 4;
    return is_high_byte ? std::nullopt : Usable({.size = size, .number = number});
  }

  // An aligned one lies in one page, and passes the processor's alignment check.
  Usable on_stack(std::uintptr_t address, unsigned size, bool stores) {
    const bool is_usable = stack_.contains(address) && address % size == 0 && is_proven(address, proven_.stack, stores);
    return is_usable ? Usable({.size = size, .address = address}) : std::nullopt;
  }

  // Memory gets one access of the program's own width, so that other threads see no difference.
  [[gnu::no_sanitize("address", "thread")]] std::uint64_t read(const Operand& operand) const {
    const auto [size, number, address] = operand;
    if (address == 0) return numbered(number) & ~std::uint64_t{0} >> (64 - 8 * size);
    if (size == 1) return *reinterpret_cast<volatile std::uint8_t*>(address);
    if (size == 2) return *reinterpret_cast<volatile std::uint16_t*>(address);
    if (size == 4) return *reinterpret_cast<volatile std::uint32_t*>(address);
    return *reinterpret_cast<volatile std::uint64_t*>(address);
  }

  [[gnu::no_sanitize("address", "thread")]] bool write(Usable operand, std::uint64_t value) {
    if (!operand) return false;
    const auto [size, number, address] = *operand;
    if (address == 0) {
      if (size == 1) value = (numbered(number) & ~std::uint64_t{0xff}) | (value & 0xff);
      if (size == 4) value = static_cast<std::uint32_t>(value);
      if (number == kStackPointer && !stack_.contains(value)) return false;
      registers_[kRegisters[number]] = static_cast<greg_t>(value);
    } else if (size == 1) {
      *reinterpret_cast<volatile std::uint8_t*>(address) = value;
    } else if (size == 4) {
      *reinterpret_cast<volatile std::uint32_t*>(address) = value;
    } else {
      *reinterpret_cast<volatile std::uint64_t*>(address) = value;
    }
    return true;
  }

  gregset_t& registers_;
  Range stack_;
  ProvenPages& proven_;
  std::uint64_t flags_;
};

}  // namespace

[[gnu::no_sanitize("address", "thread")]] void prove_by_return(const ucontext_t& context, ProvenPages& proven) {
  const std::uintptr_t slot = stack_pointer(context) - sizeof slot;
  if (*reinterpret_cast<const std::uintptr_t*>(slot) != program_counter(context)) return;
  prove(program_counter(context) - 1, proven.code);
  prove(slot, proven.stack);
}

bool emulate(ucontext_t& context, std::uintptr_t trapped_sp, ProvenPages& proven) {
  const std::uintptr_t pc = program_counter(context);
  const bool may_leave_page = pc % kSmallestPage + kLongestInstruction > kSmallestPage;
  return is_proven(pc, proven.code, true) && !may_leave_page && Emulator(context, trapped_sp, proven).run();
}

}  // namespace clsan::arch
