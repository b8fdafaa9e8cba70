#pragma once

#include <csignal>
#include <cstdint>

namespace clsan::watch {

struct Fault {
  std::uintptr_t address;
  std::uintptr_t pc;
  bool store;
};

struct FaultHandlers {
  // True if the fault was clsan's and the instruction may go on. Runs in a signal handler.
  bool (*resolve)(const Fault&);

  // A fault that is not clsan's is about to be passed on, and may end the process.
  void (*before_passing_on)();
};

void set_fault_handlers(FaultHandlers handlers);

// Call before arming anything. Takes SIGSEGV and SIGTRAP, or takes them back from a handler installed since.
void hold_fault_signals();

// Call after making pages accessible: a thread may have faulted on them just before, and should try again.
void note_guard_lifted();

// sigaction() and pthread_sigmask() as the program should see them. The first returns false if it has nothing to do
// with `signal`.
bool program_sigaction(int signal, const struct sigaction* action, struct sigaction* old);
int program_sigmask(int (*real)(int, const sigset_t*, sigset_t*), int how, const sigset_t* set, sigset_t* old);

// Runs `work`, which must be safe to abandon at any point. False if it faulted.
bool survive_faults(void (*work)(void*), void* argument);

template <class Work>
bool survive_faults(Work work) {
  return survive_faults([](void* erased) { (*static_cast<Work*>(erased))(); }, &work);
}

// In a signal handler: runs `work` on a deep stack of its own, where no handler of the program's can interrupt it.
void run_aside(void (*work)(void*), void* argument);
template <class Work>
void run_aside(Work work) {
  run_aside([](void* erased) { (*static_cast<Work*>(erased))(); }, &work);
}

// Blocks all signals but SIGSEGV for its lifetime.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t old_{};
};

// In a signal handler: SIGABRT arrives when it returns, so that a debugger or core file shows the interrupted
// instruction.
void abort_on_return();

// Whether a trap or fault of the calling thread would now reach clsan's handler, with room for it to run.
bool can_take_traps();

}  // namespace clsan::watch
