// Random instructions on random registers: the emulator either refuses and changes nothing, or does as the processor.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <random>
#include <set>

#include "arch/machine.h"
#include "arch/stepping.h"
#include "arch/x86_64/encoding.h"
#include "signal_handler.h"

namespace clsan::arch {
namespace {

constexpr int kTrials = 40000;
constexpr greg_t kArithmeticFlags = 0x8d5;
constexpr greg_t kAdjustFlag = 0x10;
constexpr greg_t kOverflowFlag = 0x800;

using Code = std::array<std::uint8_t, 16>;
// Pointers into its first part can reach all that the emulator may touch.
using Stack = std::array<std::uint64_t, 2200>;
constexpr std::size_t kTopOfStack = 64;

struct State {
  std::array<greg_t, kRegisters.size()> registers;
  greg_t pc;
  greg_t flags;
  Stack stack;

  bool operator==(const State&) const = default;
};

class Comparison {
 public:
  ~Comparison() { munmap(code_, sizeof *code_); }

  // Each trap ends one trial and starts the next, and the last one goes back to the test.
  void on_trap(ucontext_t& context) {
    if (trials_ == 0) test_ = context.uc_mcontext;
    if (trials_ > 0 && state_of(context) != expected_) wrong.insert(*code_);
    if (trials_++ == kTrials) {
      std::ranges::copy(test_.gregs, context.uc_mcontext.gregs);
      return stop_stepping(context);
    }
    while (!draw_and_emulate(context)) ++refusals;
  }

  std::set<Code> wrong;
  std::set<unsigned> opcodes;
  int refusals = 0;
  int stores = 0;

 private:
  bool draw_and_emulate(ucontext_t& context) {
    draw_code();
    draw_registers(context.uc_mcontext.gregs);
    const State before = state_of(context);
    ucontext_t emulated = context;
    const bool has_run = emulate(emulated, stack_pointer(context), proven_);
    expected_ = state_of(emulated);
    stack_ = before.stack;
    if (!has_run && expected_ != before) wrong.insert(*code_);
    if (has_run) opcodes.insert(opcode_);
    stores += expected_.stack != before.stack;
    return has_run;
  }

  void draw_code() {
    std::ranges::generate(*code_, [&] { return random_() % 4 == 0 ? 0 : random_(); });
    constexpr std::array<std::uint8_t, 8> kPrefixes{0x66, 0xf3, 0xf2, 0x2e, 0x64, 0x67, 0x48, 0x41};
    auto* at = code_->data();
    if (random_() % 8 == 0) *at++ = kPrefixes[random_() % kPrefixes.size()];
    if (random_() % 2 == 0) *at++ = 0x40 | random_() % 16;
    if (random_() % 4 == 0) *at++ = 0x0f;
    opcode_ = *at | (at != code_->data() && at[-1] == 0x0f ? 0xf00 : 0);
    // A displacement that keeps the alignment, whether or not an index comes before it.
    if (random_() % 2 == 0) at[2 + random_() % 2] &= 0xf8;
  }

  std::uint64_t draw_value() {
    switch (random_() % 5) {
      case 0: return random_();
      case 1: return (std::uint64_t{1} << random_() % 64) - random_() % 2;
      case 2: return random_() % 5 - 2;
      default: return address_of(&stack_[random_() % (2 * kTopOfStack)]);
    }
  }

  void draw_registers(gregset_t& registers) {
    for (const int name : kRegisters) registers[name] = static_cast<greg_t>(draw_value());
    for (int count = 0; count < 8; ++count) stack_[random_() % (2 * kTopOfStack)] = draw_value();
    registers[REG_RSP] = reinterpret_cast<greg_t>(&stack_[kTopOfStack]);
    registers[REG_RIP] = reinterpret_cast<greg_t>(code_);
    registers[REG_EFL] = (registers[REG_EFL] & ~kArithmeticFlags) | (static_cast<greg_t>(random_()) & kArithmeticFlags);
  }

  State state_of(const ucontext_t& context) const {
    const gregset_t& registers = context.uc_mcontext.gregs;
    // A shift leaves these two undefined.
    const bool may_shift = std::ranges::count(code_->begin(), code_->begin() + 3, 0xc1) > 0;
    const greg_t defined = kArithmeticFlags & ~kAdjustFlag & ~(may_shift ? kOverflowFlag : 0);
    State state{.pc = registers[REG_RIP], .flags = registers[REG_EFL] & defined, .stack = stack_};
    std::ranges::transform(kRegisters, state.registers.begin(), [&](int name) { return registers[name]; });
    return state;
  }

  std::mt19937_64 random_{1};
  Code* code_ = static_cast<Code*>(
      mmap(nullptr, sizeof(Code), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ProvenPages proven_{};
  unsigned opcode_ = 0;
  Stack stack_{};
  State expected_{};
  mcontext_t test_{};
  int trials_ = 0;
};

TEST(Emulation, DoesAsTheProcessorOrNothing) {
  static Comparison comparison;
  std::vector<char> signal_stack(1 << 20);
  stack_t stack{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
  ASSERT_EQ(sigaltstack(&stack, nullptr), 0);
  const Handler handler(SIGTRAP,
                        [](int, siginfo_t*, void* context) { comparison.on_trap(*static_cast<ucontext_t*>(context)); });
  start_stepping();
  stack.ss_flags = SS_DISABLE;
  sigaltstack(&stack, nullptr);

  EXPECT_EQ(comparison.wrong, std::set<Code>());
  EXPECT_GT(comparison.opcodes.size(), 160);
  EXPECT_GT(comparison.stores, 1000);
  EXPECT_GT(comparison.refusals, 1000);
}

// The number of times that it is refused before it is emulated, or -1.
int refusals_of(std::initializer_list<std::uint8_t> bytes, std::ptrdiff_t pointer_from_top = 0) {
  alignas(4096) static std::array<std::uint64_t, 64> stack;
  alignas(4096) static Code code;
  std::ranges::copy(bytes, code.begin());
  ucontext_t context{};
  gregset_t& registers = context.uc_mcontext.gregs;
  registers[REG_RIP] = reinterpret_cast<greg_t>(&code);
  registers[REG_RSP] = reinterpret_cast<greg_t>(&stack[32]);
  registers[REG_RAX] = registers[REG_RSP] + pointer_from_top;
  ProvenPages proven{};
  for (int count = 0; count < 4; ++count) {
    if (emulate(context, stack_pointer(context), proven)) return count;
  }
  return -1;
}

bool emulates(std::initializer_list<std::uint8_t> bytes, std::ptrdiff_t pointer_from_top = 0) {
  return refusals_of(bytes, pointer_from_top) >= 0;
}

TEST(Emulation, LeavesTheFirstUseOfAPageToTheProcessor) {
  EXPECT_EQ(refusals_of({0x90}), 1);
  EXPECT_EQ(refusals_of({0x89, 0x08}), 2);   // mov %ecx, (%rax)
  EXPECT_EQ(refusals_of({0x8b, 0x08}), -1);  // a load does not show that the page is writable
  EXPECT_EQ(refusals_of({0x39, 0x08}), -1);  // nor does cmp
}

TEST(Emulation, TakesAReturnForTheProofOfItsPages) {
  alignas(4096) static std::array<std::uint64_t, 64> stack;
  alignas(4096) static const Code kCode{0x90, 0x6a, 0x01};  // nop; push $1
  for (const bool has_returned : {false, true}) {
    ucontext_t context{};
    context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(&kCode[1]);
    context.uc_mcontext.gregs[REG_RSP] = reinterpret_cast<greg_t>(&stack[32]);
    stack[31] = has_returned ? program_counter(context) : 0;
    ProvenPages proven{};
    prove_by_return(context, proven);
    EXPECT_EQ(emulate(context, stack_pointer(context), proven), has_returned);
  }
}

TEST(Decoding, FollowsACallThroughTheLinkersTable) {
  static constexpr std::uintptr_t kFunction = 0x123456;
  const auto imported_by = [](std::vector<std::uint8_t> callee) {
    callee.insert(callee.begin(), {0xe8, 0, 0, 0, 0});
    callee.resize(callee.size() + sizeof kFunction);
    std::memcpy(&callee[callee.size() - sizeof kFunction], &kFunction, sizeof kFunction);
    ucontext_t context{};
    context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(callee.data());
    return next_instruction(context).imported;
  };
  EXPECT_EQ(imported_by({0xff, 0x25, 0, 0, 0, 0}), kFunction);
  EXPECT_EQ(imported_by({0xf3, 0x0f, 0x1e, 0xfa, 0xf2, 0xff, 0x25, 0, 0, 0, 0}), kFunction);  // endbr64; bnd jmp
  EXPECT_EQ(imported_by({0xff, 0x15, 0, 0, 0, 0}), 0);                                        // call
  EXPECT_EQ(imported_by({0x90, 0xff, 0x25, 0, 0, 0, 0}), 0);
}

TEST(Emulation, KeepsClearOfTheSignalsFrameAndOfOtherMemory) {
  const std::initializer_list<std::uint8_t> store{0x48, 0x89, 0x08};  // mov %rcx, (%rax)
  const std::initializer_list<std::uint8_t> move{0x48, 0x89, 0xc4};   // mov %rax, %rsp
  for (const auto code : {store, move}) {
    EXPECT_TRUE(emulates(code, -120));
    EXPECT_FALSE(emulates(code, -128));
    EXPECT_FALSE(emulates(code, 1 << 20));
  }
}

TEST(Emulation, LeavesCallsReturnsAndAtomicsToTheProcessor) {
  EXPECT_FALSE(emulates({0xe8, 0, 0, 0, 0}));
  EXPECT_FALSE(emulates({0xc3}));
  EXPECT_TRUE(emulates({0x01, 0x08}));  // add %ecx, (%rax)
  EXPECT_FALSE(emulates({0xf0, 0x01, 0x08}));
  EXPECT_FALSE(emulates({0x87, 0x08}));  // xchg
}

}  // namespace
}  // namespace clsan::arch
#endif
