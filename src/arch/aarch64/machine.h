#pragma once

#include <ucontext.h>

#include <cstdint>

// Calls `work(argument)` with the stack pointer at `top`, which is aligned to 16 bytes.
extern "C" void clsan_call_on_stack(void* argument, void (*work)(void*), void* top);

namespace clsan::arch {

// Of the addresses that the kernel gives out unasked.
constexpr unsigned kAddressBits = 48;

inline std::uintptr_t program_counter(const ucontext_t& context) { return context.uc_mcontext.pc; }
inline std::uintptr_t stack_pointer(const ucontext_t& context) { return context.uc_mcontext.sp; }

bool fault_is_store(const ucontext_t& context);

inline void call_on_stack(void* argument, void (*work)(void*), void* top) { clsan_call_on_stack(argument, work, top); }

}  // namespace clsan::arch

// The oldest version of glibc's dlsym on this processor.
#define CLSAN_DLSYM_VERSION "GLIBC_2.17"

// Hint 34 is `bti c`, which older processors ignore. A jump through x16 may land on one.
#define CLSAN_EXPORTED_ASM(name, body)                                                       \
  asm(".pushsection .text\n.globl " #name "\n.type " #name ", %function\n.p2align 4\n" #name \
      ":\n.cfi_startproc\nhint 34\n" body "\n.cfi_endproc\n.size " #name ", .-" #name "\n.popsection")

// Exports `name` as a jump through the variable `pointer`, whatever its signature.
#define CLSAN_EXPORT_JUMP(name, pointer) \
  CLSAN_EXPORTED_ASM(name, "adrp x16, " #pointer "\nldr x16, [x16, :lo12:" #pointer "]\nbr x16")

// Exports `name`, of two arguments, as a jump to the function that `choose` returns for them. That function sees the
// original caller, which matters to dlsym.
#define CLSAN_EXPORT_CHOSEN(name, choose)                                                                        \
  CLSAN_EXPORTED_ASM(name,                                                                                       \
                     "stp x0, x1, [sp, -32]!\n.cfi_def_cfa_offset 32\nstr x30, [sp, 16]\n.cfi_offset x30, -16\n" \
                     "bl " #choose                                                                               \
                     "\nmov x16, x0\nldr x30, [sp, 16]\n.cfi_restore x30\n"                                      \
                     "ldp x0, x1, [sp], 32\n.cfi_def_cfa_offset 0\nbr x16")
