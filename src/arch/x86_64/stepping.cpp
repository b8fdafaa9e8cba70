// Stepping with the trap flag. The kernel clears it for a signal handler, and puts it back afterwards.
#include "arch/stepping.h"

#include <atomic>

#include "arch/machine.h"

extern "C" {
void clsan_call_and_resume();
[[gnu::used]] constinit std::atomic<bool (*)()> clsan_may_resume;
}

// Entered like a function, with the real one's address pushed. It is a true frame, so that exceptions, cancellation
// and shadow stacks work. It keeps every register, because calls within a library need not follow the ABI.
asm(R"(
  .pushsection .text
  .globl clsan_call_and_resume
  .hidden clsan_call_and_resume
  .type clsan_call_and_resume, @function
clsan_call_and_resume:
  .cfi_startproc
  .cfi_adjust_cfa_offset 8
  .rept 16
  push 136(%rsp)
  .cfi_adjust_cfa_offset 8
  .endr
  call *128(%rsp)
  lea 136(%rsp), %rsp
  .cfi_adjust_cfa_offset -136
  pushfq
  .cfi_adjust_cfa_offset 8
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  .cfi_rel_offset %rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  sub $512, %rsp
  and $-16, %rsp
  fxsave64 (%rsp)
  call *clsan_may_resume(%rip)
  fxrstor64 (%rsp)
  or %al, 81(%rbp)  # the trap flag is the lowest bit of the flags' second byte
  leave
  .cfi_def_cfa %rsp, 88
  .cfi_restore %rbp
  .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  popfq
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size clsan_call_and_resume, .-clsan_call_and_resume
  .popsection
)");

namespace clsan::arch {
namespace {

constexpr greg_t kTrapFlag = 0x100;
constexpr std::size_t kCopiedWords = 16;

}  // namespace

[[gnu::naked, gnu::noipa, gnu::no_sanitize("address", "thread")]] int start_stepping(int /*status*/) {
  asm("mov %edi, %eax\npushfq\n.cfi_adjust_cfa_offset 8\norb $1, 1(%rsp)\npopfq\n.cfi_adjust_cfa_offset -8\nret");
}

bool is_step(const siginfo_t& info, ucontext_t& context) {
  return info.si_code == TRAP_TRACE && (context.uc_mcontext.gregs[REG_EFL] & kTrapFlag) != 0;
}

std::uintptr_t argument(const ucontext_t& context, std::size_t index) {
  constexpr std::array kRegisters{REG_RDI, REG_RSI, REG_RDX};
  return context.uc_mcontext.gregs[kRegisters[index]];
}

bool step(ucontext_t& /*context*/) { return true; }

void stop_stepping(ucontext_t& context) { context.uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag; }

[[gnu::no_sanitize("address")]] void run_to_return(ucontext_t& context, bool (*may_resume)()) {
  auto* const stack = reinterpret_cast<volatile std::uintptr_t*>(stack_pointer(context));
  // A fibre's stack may end sooner.
  [[maybe_unused]] const std::uintptr_t last_copied = stack[kCopiedWords];
  // In the red zone, which the signal's frame has left free and the function has yet to use.
  stack[-1] = program_counter(context);
  clsan_may_resume.store(may_resume, std::memory_order_relaxed);
  context.uc_mcontext.gregs[REG_RSP] -= sizeof *stack;
  context.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(&clsan_call_and_resume);
  stop_stepping(context);
}

}  // namespace clsan::arch
