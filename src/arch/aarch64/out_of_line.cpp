#if defined(__aarch64__)
#include "arch/aarch64/out_of_line.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>

extern "C" void clsan_run_copy(clsan::arch::Registers* registers, const void* copy);

static_assert(offsetof(clsan::arch::Registers, flags) == 256 && offsetof(clsan::arch::Registers, fpsr) == 272 &&
              offsetof(clsan::arch::Registers, vectors) == 288);

// The frame holds the program's x30, the copy's return address, `registers` and `copy`, then the caller's registers.
asm(R"(
  .macro clsan_each_pair operation
  .irp low, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28
  .altmacro
  clsan_pair \operation, x, \low, %(\low + 1), %(8 * \low)
  .noaltmacro
  .endr
  .irp low, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
  .altmacro
  clsan_pair \operation, q, \low, %(\low + 1), %(288 + 16 * \low)
  .noaltmacro
  .endr
  .endm
  .macro clsan_pair operation, bank, low, high, offset
  \operation \bank\low, \bank\high, [x30, \offset]
  .endm

  .pushsection .text
  .globl clsan_run_copy
  .hidden clsan_run_copy
  .type clsan_run_copy, %function
  .p2align 2
clsan_run_copy:
  .cfi_startproc
  hint 34
  sub sp, sp, 192
  .cfi_def_cfa_offset 192
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
  str x\number, [sp, 32 + 8 * (\number - 19)]
  .cfi_rel_offset x\number, 32 + 8 * (\number - 19)
  .endr
  .irp number, 8, 9, 10, 11, 12, 13, 14, 15
  str d\number, [sp, 64 + 8 * \number]
  .cfi_rel_offset d\number, 64 + 8 * \number
  .endr
  stp x0, x1, [sp, 16]

  mov x30, x0
  ldr x0, [x30, 240]
  str x0, [sp]
  ldr x0, [x30, 256]
  msr nzcv, x0
  ldp x0, x1, [x30, 272]
  msr fpsr, x0
  msr fpcr, x1
  clsan_each_pair ldp
  ldr x30, [sp, 24]
  isb  // another thread may just have written the copy
  blr x30

  ldr x30, [sp, 16]
  clsan_each_pair stp
  ldr x0, [sp]
  str x0, [x30, 240]
  mrs x0, nzcv
  str x0, [x30, 256]
  mrs x0, fpsr
  mrs x1, fpcr
  stp x0, x1, [x30, 272]

  .irp number, 8, 9, 10, 11, 12, 13, 14, 15
  ldr d\number, [sp, 64 + 8 * \number]
  .cfi_restore d\number
  .endr
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
  ldr x\number, [sp, 32 + 8 * (\number - 19)]
  .cfi_restore x\number
  .endr
  add sp, sp, 192
  .cfi_def_cfa_offset 0
  ret
  .cfi_endproc
  .size clsan_run_copy, .-clsan_run_copy
  .popsection
  .purgem clsan_pair
  .purgem clsan_each_pair
)");

namespace clsan::arch {
namespace {

using Copy = std::array<Word, 8>;

constexpr unsigned kCopyBits = 15;
constexpr std::size_t kCopies = std::size_t{1} << kCopyBits;
constexpr std::size_t kProbes = 32;

// Neither is an instruction.
constexpr Word kFree = 0;
constexpr Word kBeingWritten = 1;

// A hash table of instructions. No copy is ever replaced, so threads and signal handlers share them with no lock.
constinit std::array<std::atomic<Word>, kCopies> copied{};
constinit std::atomic<Copy*> all_copies;

Copy* executable_memory() {
  Copy* known = all_copies.load();
  if (known) return known;
  constexpr std::size_t kSize = kCopies * sizeof(Copy);
  const long made = syscall(SYS_mmap, 0, kSize, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (made == -1) return nullptr;
  if (!all_copies.compare_exchange_strong(known, reinterpret_cast<Copy*>(made))) syscall(SYS_munmap, made, kSize);
  return all_copies.load();
}

const Copy* copy_of(Word word) {
  Copy* const copies = executable_memory();
  for (std::size_t probe = 0; copies && probe < kProbes; ++probe) {
    const std::size_t index = ((word * 0x9e3779b1U >> (32 - kCopyBits)) + probe) % kCopies;
    Word found = kFree;
    if (copied[index].compare_exchange_strong(found, kBeingWritten)) {
      copies[index] = {
          0xf90007fe,  // str x30, [sp, 8]
          0xf94003fe,  // ldr x30, [sp]
          word,
          0xf90003fe,  // str x30, [sp]
          0xf94007fe,  // ldr x30, [sp, 8]
          0xd65f03c0,  // ret
      };
      __builtin___clear_cache(reinterpret_cast<char*>(copies + index), reinterpret_cast<char*>(copies + index + 1));
      copied[index] = found = word;
    }
    if (found == word) return copies + index;
  }
  return nullptr;
}

}  // namespace

bool run_out_of_line(Word word, Registers& registers) {
  const Copy* const copy = copy_of(word);
  if (copy) clsan_run_copy(&registers, copy);
  return copy != nullptr;
}

}  // namespace clsan::arch
#endif
