#if defined(__aarch64__)
#include "arch/machine.h"

#include "arch/aarch64/decoder.h"
#include "arch/aarch64/registers.h"

asm(R"(
  .pushsection .text
  .globl clsan_call_on_stack
  .hidden clsan_call_on_stack
  .type clsan_call_on_stack, %function
  .p2align 2
clsan_call_on_stack:
  .cfi_startproc
  hint 34
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size clsan_call_on_stack, .-clsan_call_on_stack
  .popsection
)");

namespace clsan::arch {

bool fault_is_store(const ucontext_t& context) {
  if (const auto* syndrome = find_record<esr_context>(context, ESR_MAGIC)) {
    constexpr unsigned kDataAbort = 0x24;
    const auto esr = static_cast<Word>(syndrome->esr);
    // Cache maintenance reports itself as a store, and needs only leave to load.
    return field(esr, 31, 26) == kDataAbort && bit(esr, 6) && !bit(esr, 8);
  }
  // An emulator may give no syndrome.
  const std::uintptr_t pc = program_counter(context);
  return context.uc_mcontext.fault_address != pc && stores(word_at(pc));
}

}  // namespace clsan::arch
#endif
