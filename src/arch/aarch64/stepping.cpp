// Stepping with no trap flag. The handler executes each instruction itself, and parks the thread on a breakpoint.
//
// So a fault never shows the program a wrong address, and all state is on the thread's stack, where a signal handler
// that is stepped too, or that jumps away, cannot upset it.
#if defined(__aarch64__)
#include "arch/stepping.h"

#include <algorithm>
#include <atomic>

#include "arch/aarch64/execution.h"
#include "arch/machine.h"

extern "C" {
int clsan_start_stepping(int status);
void clsan_parked();
void clsan_call_and_resume();
[[gnu::used]] constinit std::atomic<bool (*)()> clsan_may_resume;
}

// While a thread is parked, x16 points at its `Parking`. Unwinding goes on from there as from a signal.
//
// clsan_call_and_resume is entered like a function, with the real one in x16. It is a true frame, so that exceptions
// and cancellation work. It keeps every register that a linker's stub must, because calls within a library need not
// follow the ABI. It calls with `ret`, which needs no landing pad.
asm(R"(
  .pushsection .text
  .p2align 2
  .irp name, clsan_start_stepping, clsan_parked, clsan_call_and_resume
  .globl \name
  .hidden \name
  .type \name, %function
  .endr

clsan_start_stepping:
  .cfi_startproc
  hint 34
  mov x16, 1
  hint 40  // chkfeat: a guarded control stack would not follow emulated calls
  cbnz x16, 1f
  ret
1:mov x17, sp
  sub sp, sp, 1056
  .cfi_def_cfa_offset 1056
  stp x30, x17, [sp]
  mov x16, sp
  .cfi_endproc
  .size clsan_start_stepping, .-clsan_start_stepping

  .cfi_startproc
  .cfi_signal_frame
  .cfi_return_column 16
  .cfi_escape 0x0f, 3, 0x80, 8, 0x06  // the frame address is at x16 + 8
  .cfi_escape 0x10, 16, 2, 0x80, 0    // the program counter is at x16
  nop
clsan_parked:
  brk 0x5a
  .cfi_endproc
  .size clsan_parked, .-clsan_parked

clsan_call_and_resume:
  .cfi_startproc
  sub sp, sp, 704
  .cfi_def_cfa_offset 704
  str x30, [sp, 696]
  .cfi_offset x30, -8
  .irp offset, 0, 16, 32, 48, 64, 80, 96, 112
  ldr x17, [sp, 704 + \offset]
  ldr x30, [sp, 712 + \offset]
  stp x17, x30, [sp, \offset]
  .endr
  adr x30, 1f
  ret x16
1:.irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18
  str x\number, [sp, 512 + 8 * \number]
  .endr
  .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  str q\number, [sp, 16 * \number]
  .endr
  mrs x16, nzcv
  str x16, [sp, 688]
  adrp x16, clsan_may_resume
  ldr x16, [x16, :lo12:clsan_may_resume]
  blr x16
  and w17, w0, 255
  ldr x16, [sp, 688]
  msr nzcv, x16
  .irp number, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  ldr q\number, [sp, 16 * \number]
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18
  ldr x\number, [sp, 512 + 8 * \number]
  .endr
  ldr x30, [sp, 696]
  .cfi_restore x30
  add sp, sp, 704
  .cfi_def_cfa_offset 0
  cbz w17, 2f
  b clsan_start_stepping
2:ret
  .cfi_endproc
  .size clsan_call_and_resume, .-clsan_call_and_resume
  .popsection
)");

namespace clsan::arch {
namespace {

// The program's values of the registers that parking changes.
struct alignas(16) Parking {
  std::uint64_t pc;
  std::uint64_t sp;
  std::uint64_t x16;
};

// One instruction can store 1,024 bytes below the stack pointer, where the signal's frame would otherwise be.
constexpr std::uint64_t kClearance = 1024 + sizeof(Parking);
static_assert(kClearance == 1056, "as in clsan_start_stepping");

constexpr std::size_t kCopiedWords = 16;

std::uintptr_t parking_place() { return reinterpret_cast<std::uintptr_t>(&clsan_parked); }

}  // namespace

int start_stepping(int status) { return clsan_start_stepping(status); }

[[gnu::no_sanitize("address")]] bool is_step(const siginfo_t& info, ucontext_t& context) {
  mcontext_t& machine = context.uc_mcontext;
  if (info.si_code != TRAP_BRKPT || machine.pc != parking_place()) return false;
  const auto& parking = *reinterpret_cast<const Parking*>(machine.regs[16]);
  machine.pc = parking.pc;
  machine.sp = parking.sp;
  machine.regs[16] = parking.x16;
  return true;
}

std::uintptr_t argument(const ucontext_t& context, std::size_t index) { return context.uc_mcontext.regs[index]; }

void prove_by_return(const ucontext_t& /*context*/, ProvenPages& /*proven*/) {}

// Any instruction may store below the stack pointer, and only a new trap keeps the signal's frame clear of that.
bool emulate(ucontext_t& /*context*/, std::uintptr_t /*trapped_sp*/, ProvenPages& /*proven*/) { return false; }

[[gnu::no_sanitize("address")]] bool step(ucontext_t& context) {
  Registers registers = registers_of(context);
  if (!execute(registers)) return false;
  std::uint64_t& sp = registers.x[kSpOrZero];
  // Anything lower is this signal's frame. If the stack has grown past this place, the program has yet to use it.
  const std::uint64_t place = std::max(sp, stack_pointer(context)) - kClearance;
  *reinterpret_cast<Parking*>(place) = {registers.pc, sp, registers.x[16]};
  registers.x[16] = place;
  registers.pc = parking_place();
  sp -= kClearance;
  put_back(registers, context);
  return true;
}

void stop_stepping(ucontext_t& /*context*/) {}

[[gnu::no_sanitize("address")]] void run_to_return(ucontext_t& context, bool (*may_resume)()) {
  // A fibre's stack may end sooner.
  [[maybe_unused]] const std::uintptr_t last_copied =
      reinterpret_cast<volatile std::uintptr_t*>(stack_pointer(context))[kCopiedWords - 1];
  clsan_may_resume.store(may_resume, std::memory_order_relaxed);
  context.uc_mcontext.regs[16] = program_counter(context);
  context.uc_mcontext.pc = reinterpret_cast<std::uintptr_t>(&clsan_call_and_resume);
}

}  // namespace clsan::arch
#endif
