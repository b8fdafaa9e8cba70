// Finds the addresses that an instruction is about to touch. It reads no byte past the instruction's end.
#include <sys/syscall.h>

#include <cstring>
#include <optional>

#include "arch/machine.h"
#include "arch/stepping.h"
#include "arch/x86_64/opcodes.h"

namespace clsan::arch {
namespace {

// In the order of their numbers.
constexpr std::array kRegisters{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
constexpr unsigned kStackPointer = 4;
constexpr std::size_t kLongestInstruction = 15;

// They start no thread or program, and leave signals as they are.
constexpr std::array kHarmlessSystemCalls{SYS_futex,         SYS_sched_yield, SYS_nanosleep, SYS_clock_nanosleep,
                                          SYS_clock_gettime, SYS_getpid,      SYS_gettid,    SYS_getuid,
                                          SYS_getrusage,     SYS_openat,      SYS_close,     SYS_newfstatat,
                                          SYS_fstat,         SYS_lseek,       SYS_read,      SYS_write,
                                          SYS_pipe2,         SYS_mmap,        SYS_times};

class Decoder {
 public:
  Decoder(const ucontext_t& context, std::uintptr_t start) : context_(context), at_(start) {
    read_prefixes();
    read_opcode();
  }

  Instruction decode() {
    if (!is_understood_) return {};
    if (is_system_call()) return {.may_step = may_step_system_call(), .is_system_call = true};
    if (!may_step()) return {.may_step = false};
    if (is_plain(0xe8)) {
      const auto distance = take<std::int32_t>();
      return {.callee = at_ + distance};
    }
    if (is_plain(0xa4) || is_plain(0xa5) || is_plain(0xaa) || is_plain(0xab)) return string_instruction();
    return {.accesses = {operand()}};
  }

 private:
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
  bool is_system_call() const { return opcode_.map == OpcodeMap::x0f && opcode_.byte == 0x05; }

  // These read the ModRM byte.
  bool names_memory() const { return peek() >> 6 != 3; }
  unsigned extension() const { return peek() >> 3 & 7; }
  unsigned first_register() const { return extension() | (rex_ & 4) << 1; }
  unsigned second_register() const { return (peek() & 7) | (rex_ & 1) << 3; }

  void read_prefixes() {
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
    }
    if (is_short && opcode_.prefix == Prefix::none) opcode_.prefix = Prefix::x66;
    opcode_.is_wide = (rex_ & 8) != 0;
    opcode_.integer_size = opcode_.is_wide ? 8 : is_short ? 2 : 4;
  }

  void read_opcode() {
    opcode_.byte = take<std::uint8_t>();
    if (opcode_.byte == 0xc4 || opcode_.byte == 0xc5 || opcode_.byte == 0x62) return read_vex();
    if (opcode_.byte != 0x0f) return;
    opcode_.map = peek() == 0x38 ? OpcodeMap::x0f38 : peek() == 0x3a ? OpcodeMap::x0f3a : OpcodeMap::x0f;
    if (opcode_.map != OpcodeMap::x0f) ++at_;
    opcode_.byte = take<std::uint8_t>();
  }

  void read_vex() {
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
    // Another stack may have no room for a signal.
    constexpr std::uintptr_t kLargestFrame = 64 << 10;
    const std::optional<std::uintptr_t> stack = new_stack_pointer();
    return !stack || *stack - stack_pointer(context_) < kLargestFrame;
  }

  // Empty if the instruction loads none. Zero if the value is not known.
  std::optional<std::uintptr_t> new_stack_pointer() const {
    if ((is_plain(0x5c) || is_plain(0x94)) && (rex_ & 1) == 0) return 0;
    if (!is_plain(0x87) && !is_plain(0x89) && !is_plain(0x8b)) return std::nullopt;
    if (!is_plain(0x89) && first_register() == kStackPointer) return names_memory() ? 0 : numbered(second_register());
    if (!is_plain(0x8b) && !names_memory() && second_register() == kStackPointer) return numbered(first_register());
    return std::nullopt;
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
    return {Range::of(segment_ + address(use), use.size), use.store};
  }

  std::uintptr_t address(OperandUse use) {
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

  const ucontext_t& context_;
  std::uintptr_t at_;
  Opcode opcode_;
  unsigned rex_ = 0;
  std::uintptr_t segment_ = 0;
  bool has_plain_address_ = true;
  bool is_understood_ = true;
  bool is_evex_ = false;
  bool is_broadcast_ = false;
};

}  // namespace

Instruction next_instruction(const ucontext_t& context) { return Decoder(context, program_counter(context)).decode(); }

}  // namespace clsan::arch
