// Finds the addresses that an instruction is about to touch. It reads no byte past the instruction's end.
#include <sys/syscall.h>

#include <algorithm>

#include "arch/machine.h"
#include "arch/stepping.h"
#include "arch/x86_64/encoding.h"

namespace clsan::arch {
namespace {

// They start no thread or program, and leave signals as they are.
constexpr std::array kHarmlessSystemCalls{SYS_futex,         SYS_sched_yield, SYS_nanosleep, SYS_clock_nanosleep,
                                          SYS_clock_gettime, SYS_getpid,      SYS_gettid,    SYS_getuid,
                                          SYS_getrusage,     SYS_openat,      SYS_close,     SYS_newfstatat,
                                          SYS_fstat,         SYS_lseek,       SYS_read,      SYS_write,
                                          SYS_pipe2,         SYS_mmap,        SYS_times};

class Decoder : Encoding {
 public:
  Decoder(const ucontext_t& context, std::uintptr_t start) : Encoding(context, start) {}

  Instruction decode() {
    if (!is_understood_) return {};
    if (is_system_call()) return {.may_step = may_step_system_call(), .is_system_call = true};
    if (!may_step()) return {.may_step = false};
    if (is_plain(0xe8)) {
      const auto distance = take<std::int32_t>();
      return {.callee = at_ + distance, .imported = Decoder(context_, at_ + distance).imported()};
    }
    if (is_plain(0xa4) || is_plain(0xa5) || is_plain(0xaa) || is_plain(0xab)) return string_instruction();
    return {.accesses = {operand()}};
  }

 private:
  std::uintptr_t imported() {
    const bool is_endbr64 = opcode_.map == OpcodeMap::x0f && opcode_.byte == 0x1e && peek() == 0xfa;
    return is_endbr64 ? Decoder(context_, at_ + 1).table_entry() : table_entry();
  }

  std::uintptr_t table_entry() {
    constexpr std::uint8_t kJumpThroughRip = 0x25;
    if (!is_plain(0xff) || peek() != kJumpThroughRip || !has_plain_address_ || segment_ != 0) return 0;
    at_ = take_address({});
    return take<std::uintptr_t>();
  }

  bool is_system_call() const { return opcode_.map == OpcodeMap::x0f && opcode_.byte == 0x05; }

  // The instruction after a system call runs with no trap before it.
  bool may_step_system_call() const {
    if (std::ranges::count(kHarmlessSystemCalls, static_cast<int>(value_of(REG_RAX))) == 0) return false;
    Decoder next(context_, at_);
    return !next.is_system_call() && next.may_step();
  }

  bool may_step() {
    // sysenter, and changes to the thread pointer.
    if (opcode_.map == OpcodeMap::x0f) return opcode_.byte != 0x34 && !(opcode_.byte == 0xae && peek() >> 3 == 0x1a);
    if (opcode_.map != OpcodeMap::plain) return true;
    // pushf and popf, interrupts, and far jumps.
    constexpr std::array<std::uint8_t, 9> kNever{0x9c, 0x9d, 0xcc, 0xcd, 0xcf, 0xf1, 0x8e, 0xca, 0xcb};
    if (std::ranges::count(kNever, opcode_.byte) > 0) return false;
    if (is_plain(0xff) && (extension() == 3 || extension() == 5)) return false;
    return !may_change_stack();
  }

  // Another stack may have no room for a signal, and may lie inside this one.
  bool may_change_stack() const {
    if ((is_plain(0x5c) || is_plain(0x94)) && (rex_ & 1) == 0) return true;
    if (!is_plain(0x87) && !is_plain(0x89) && !is_plain(0x8b)) return false;
    if (!is_plain(0x89) && first_register() == kStackPointer) return names_memory() || !ends_frame(second_register());
    return !is_plain(0x8b) && !names_memory() && second_register() == kStackPointer && !ends_frame(first_register());
  }

  // A frame or an array of variable length ends from a register that calls preserve. Another stack comes as an
  // argument.
  bool ends_frame(unsigned number) const {
    constexpr std::uintptr_t kLargestFrame = 64 << 10;
    constexpr std::array kPreserved{REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15};
    return std::ranges::count(kPreserved, kRegisters[number]) > 0 &&
           numbered(number) - stack_pointer(context_) < kLargestFrame;
  }

  // movs and stos, with all the rounds that are left.
  Instruction string_instruction() const {
    constexpr std::uintptr_t kDownwards = 0x400;
    if (!has_plain_address_ || segment_ != 0 || (value_of(REG_EFL) & kDownwards) != 0) return {};
    const std::size_t rounds = opcode_.prefix >= Prefix::xf3 ? value_of(REG_RCX) : 1;
    const std::size_t size = rounds * (opcode_.byte & 1 ? opcode_.integer_size : 1);
    const MemoryAccess source{Range::of(value_of(REG_RSI), opcode_.byte < 0xaa ? size : 0), false};
    return {.accesses = {source, {Range::of(value_of(REG_RDI), size), true}}};
  }

  MemoryAccess operand() {
    // Only a listed opcode is sure to have a ModRM byte, and each is listed with the extension 0.
    if (!has_plain_address_ || operand_use(opcode_).size == 0 || !names_memory()) return {};
    opcode_.extension = extension();
    OperandUse use = operand_use(opcode_);
    if (use.size == 0) return {};
    if (is_broadcast_) use.size = opcode_.is_wide ? 8 : 4;
    const std::uintptr_t address = segment_ + take_address(use);
    // Compilers make a fence by adding or or-ing zero to the top of the stack, whatever variable is there.
    if (is_plain(0x83) && opcode_.extension <= 1 && peek() == 0) return {};
    return {Range::of(address, use.size), use.store};
  }
};

}  // namespace

Instruction next_instruction(const ucontext_t& context) { return Decoder(context, program_counter(context)).decode(); }

}  // namespace clsan::arch
