// Running a thread one instruction at a time, from a SIGTRAP handler, which all but start_stepping() is for.
#pragma once

#include <ucontext.h>

#include <array>
#include <csignal>

#include "base/range.h"

namespace clsan::arch {

struct MemoryAccess {
  Range bytes;
  bool store = false;
};

struct Instruction {
  // Only those that are certain, to the byte. Unused ones are empty.
  std::array<MemoryAccess, 2> accesses{};
  // The function that it calls, if the instruction itself names one.
  std::uintptr_t callee = 0;
  // Where that function leads, if it is only a jump through the linker's table.
  std::uintptr_t imported = 0;
  // False if it would show the stepping to the program, hand it on, or leave no way to take the next trap.
  bool may_step = true;
  bool is_system_call = false;
};

// The first trap comes as it returns. It returns `status`, so that a function can end with a jump to it.
int start_stepping(int status = 0);
// If so, the context is the program's own from here on.
bool is_step(const siginfo_t& info, ucontext_t& context);

// The one that is about to run. Reading it can fault.
Instruction next_instruction(const ucontext_t& context);
// At a function's first instruction: one of its first three integer arguments.
std::uintptr_t argument(const ucontext_t& context, std::size_t index);

// Pages that the processor itself has run code in, or stored to. Clear it whenever their protection may have changed.
struct ProvenPages {
  std::array<std::uintptr_t, 8> code;
  std::array<std::uintptr_t, 2> stack;
};

// If the thread has just returned from a call, that call has proven a page of code and one of the stack. Can fault.
void prove_by_return(const ucontext_t& context, ProvenPages& proven);

// Runs the next instruction at once, which saves a trap, if it is a simple one that may be stepped. `trapped_sp` is the
// stack pointer that the trap came with. Can refuse or fault, and has then changed nothing of the program's: step()
// must follow.
bool emulate(ucontext_t& context, std::uintptr_t trapped_sp, ProvenPages& proven);

// Each trap ends with one of these three. The first can fail or fault, and has then changed nothing.
bool step(ucontext_t& context);
void stop_stepping(ucontext_t& context);
// At a function's first instruction: it runs at full speed, and the stepping goes on in its caller if `may_resume`
// then says so. The function gets another return address, so it must not return twice or care who calls it, and may
// have 128 bytes of arguments on the stack. Can fault, and has then changed nothing.
void run_to_return(ucontext_t& context, bool (*may_resume)());

}  // namespace clsan::arch
