#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

namespace clsan::arch {

// Of the addresses that the kernel gives out unasked.
constexpr unsigned kAddressBits = 47;

inline std::uintptr_t program_counter(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }
inline std::uintptr_t stack_pointer(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }

// Bit 1 of the page-fault error code.
inline bool fault_is_store(const ucontext_t& context) { return (context.uc_mcontext.gregs[REG_ERR] & 2) != 0; }

// Calls `work(argument)` with the stack pointer at `top`, which is aligned to 16 bytes.
[[gnu::naked, gnu::noipa, gnu::no_sanitize("address", "thread")]] inline void call_on_stack(void* /*argument*/,
                                                                                            void (* /*work*/)(void*),
                                                                                            void* /*top*/) {
  asm("push %rbp\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %rbp, 0\nmov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
      "mov %rdx, %rsp\ncall *%rsi\nleave\n.cfi_def_cfa %rsp, 8\nret");
}

}  // namespace clsan::arch

// The oldest version of glibc's dlsym on this processor.
#define CLSAN_DLSYM_VERSION "GLIBC_2.2.5"

#define CLSAN_EXPORTED_ASM(name, body)                                                       \
  asm(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n.p2align 4\n" #name \
      ":\n.cfi_startproc\nendbr64\n" body "\n.cfi_endproc\n.size " #name ", .-" #name "\n.popsection")

// Exports `name` as a jump through the variable `pointer`, whatever its signature.
#define CLSAN_EXPORT_JUMP(name, pointer) CLSAN_EXPORTED_ASM(name, "jmp *" #pointer "(%rip)")

// Exports `name`, of two arguments, as a jump to the function that `choose` returns for them. That function sees the
// original caller, which matters to dlsym.
#define CLSAN_EXPORT_CHOSEN(name, choose)                                                              \
  CLSAN_EXPORTED_ASM(name, "push %rdi\npush %rsi\npush %rsi\n.cfi_adjust_cfa_offset 24\ncall " #choose \
                           "\npop %rsi\n"                                                              \
                           "pop %rsi\npop %rdi\n.cfi_adjust_cfa_offset -24\njmp *%rax")
