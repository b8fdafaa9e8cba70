// Saves a forked child work that exec would throw away, by stepping it until it is plain whether exec comes next.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace clsan::watch {

// To be called last in the child's fork handler. `work` runs before the child can wait for anything, touch `file`,
// meet a guard or enter clsan, and never if exec comes first.
void put_off_until_exec(void (*work)(), int file);

// For the handler of faults and traps. False if the signal has nothing to do with this.
bool resolve_before_exec(const siginfo_t& info, ucontext_t& context, int& saved_errno);

}  // namespace clsan::watch
