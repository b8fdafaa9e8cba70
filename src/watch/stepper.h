// Watches memory that no guard can cover, by running a thread one instruction at a time. That changes no page, so it
// cannot fail a system call or stop the driver. A *turn* of it lasts from the end of an OpenCL call to the thread's
// next one, or until its steps are used up.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

#include "base/budgets.h"
#include "base/range.h"

namespace clsan::watch {

// An access that the thread is about to make.
struct Step {
  Range bytes;
  bool store;
  // An instruction may load more than the source asked for, and drop the rest. A function's arguments are exact.
  bool is_exact;
  std::uintptr_t pc;
  std::uintptr_t sp;
};

// `look` runs in a signal handler.
void set_step_handler(void (*look)(const Step&));

// Why no thread can be stepped, or null. The fault signals must be held.
const char* stepping_problem();

// Unless false, and counted, because the thread could not take a trap, arch::start_stepping() must follow.
bool prepare_turn(std::uint32_t steps);
// The thread goes on with no turn, though it needs one.
void skip_turn(bool by_sampling);
// The same, not by sampling, and counted in the summary.
void note_gap(Budget why);
// Whether the calling thread's latest turn used up its steps. Each is told once.
bool turn_ran_out();

// Of the process. A *gap* is a stretch of the program that needed stepping and got none.
std::uint64_t steps_taken();
std::uint64_t gaps();
std::uint64_t gaps_but_for_sampling();

// For the SIGTRAP handler. False if the trap is not clsan's.
// `saved_errno` is what the handler will put back, which a step can change.
bool take_step(const siginfo_t& info, ucontext_t& context, int& saved_errno);
// In a forked child.
void cancel_turn();
// The instruction that was to prove one may have faulted.
void forget_proven_pages();

}  // namespace clsan::watch
