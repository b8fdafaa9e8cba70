#include "watch/signals.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csetjmp>

#include "arch/machine.h"
#include "watch/stepper.h"
#include "watch/threads.h"
#include "watch/until_exec.h"

// glibc's own name for sigaction, which no hook replaces.
extern "C" int __sigaction(int, const struct sigaction*, struct sigaction*);

namespace clsan::watch {
namespace {

constexpr std::array kSignals{SIGSEGV, SIGTRAP};

// What the program believes is installed. Without hooks, also what each of its handlers replaced.
struct ProgramActions {
  std::array<struct sigaction, 8> stack;
  std::atomic<std::size_t> depth;

  struct sigaction& top() {
    return stack[depth];
  }
};

std::array<ProgramActions, kSignals.size()> program_actions;
FaultHandlers handlers;
std::atomic<bool> hooked;
std::atomic<bool> installed;
std::atomic<std::uint32_t> lifts;
std::atomic<void*> spare_stack;
std::atomic<std::size_t> kernel_frame_size;

thread_local std::uint32_t lifts_at_last_fault;
thread_local std::uint8_t retries;
thread_local std::array<bool, kSignals.size()> believed_blocked;
thread_local sigjmp_buf* recovery;

std::size_t index_of(int signal) { return signal == SIGSEGV ? 0 : 1; }

void change_mask(int how, const sigset_t* set, sigset_t* old) { syscall(SYS_rt_sigprocmask, how, set, old, _NSIG / 8); }

bool guard_may_just_have_gone() {
  constexpr int kMaxRetries = 4;
  const std::uint32_t now = lifts.load();
  if (now == lifts_at_last_fault || retries == kMaxRetries) return false;
  lifts_at_last_fault = now;
  ++retries;
  return true;
}

bool resolve(int signal, const siginfo_t& info, ucontext_t& context, int& saved_errno) {
  if (resolve_before_exec(info, context, saved_errno)) return true;
  if (signal == SIGTRAP) return take_step(info, context, saved_errno);
  if (info.si_code != SEGV_ACCERR) return false;
  const Fault fault{address_of(info.si_addr), arch::program_counter(context), arch::fault_is_store(context)};
  const bool resolved = handlers.resolve(fault);
  if (!resolved && guard_may_just_have_gone()) return true;
  retries = 0;
  return resolved;
}

// The signal arrives again, as if clsan had no handler: a fault by repeating, any other by being sent once more.
void redeliver(int signal, siginfo_t* info, const struct sigaction& action) {
  __sigaction(signal, &action, nullptr);
  if (signal != SIGSEGV || info->si_code <= 0) syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info);
}

void pass_on(int signal, siginfo_t* info, void* context) {
  forget_proven_pages();
  if (signal == SIGTRAP) change_mask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
  ProgramActions& actions = program_actions[index_of(signal)];
  const struct sigaction action = actions.top();
  const bool forced = info->si_code > 0;
  const struct sigaction default_action {};
  if (action.sa_handler == SIG_IGN && !forced) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || (forced && believed_blocked[index_of(signal)])) {
    return redeliver(signal, info, default_action);
  }
  if (!hooked) {
    // That handler may chain to the one it replaced, which is this one.
    if (actions.depth > 0) --actions.depth;
    return redeliver(signal, info, action);
  }

  if (action.sa_flags & SA_RESETHAND) actions.top() = default_action;
  sigset_t mask = action.sa_mask;
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, signal);
  change_mask(SIG_BLOCK, &mask, nullptr);
  if (action.sa_flags & SA_SIGINFO) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

void on_signal(int signal, siginfo_t* info, void* context) {
  if (signal == SIGSEGV && recovery && info->si_code > 0) siglongjmp(*recovery, 1);
  int saved_errno = errno;
  const bool resolved = resolve(signal, *info, *static_cast<ucontext_t*>(context), saved_errno);
  if (!resolved) handlers.before_passing_on();
  errno = saved_errno;
  if (!resolved) pass_on(signal, info, context);
}

}  // namespace

void set_fault_handlers(FaultHandlers chosen) {
  handlers = chosen;
  kernel_frame_size = getauxval(AT_MINSIGSTKSZ);
  // If this reaches program_sigaction(), the program's calls do too.
  struct sigaction ignored {};
  sigaction(SIGSEGV, nullptr, &ignored);
}

void hold_fault_signals() {
  if (hooked && installed) return;
  struct sigaction ours {};
  ours.sa_sigaction = on_signal;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (const int signal : kSignals) {
    // The program's handlers must not run inside a step, which may be on a small signal stack.
    signal == SIGTRAP ? sigfillset(&ours.sa_mask) : sigemptyset(&ours.sa_mask);
    for (const int own : kSignals) sigdelset(&ours.sa_mask, own);
    struct sigaction found {};
    __sigaction(signal, nullptr, &found);
    if (found.sa_sigaction == on_signal) continue;
    ProgramActions& actions = program_actions[index_of(signal)];
    if (actions.depth + 1 < actions.stack.size() && actions.top().sa_handler != found.sa_handler) ++actions.depth;
    actions.top() = found;
    __sigaction(signal, &ours, nullptr);
  }
  installed = true;
}

void note_guard_lifted() { ++lifts; }

bool program_sigaction(int signal, const struct sigaction* action, struct sigaction* old) {
  hooked = true;
  if (!installed || (signal != SIGSEGV && signal != SIGTRAP)) return false;
  struct sigaction& believed = program_actions[index_of(signal)].top();
  const struct sigaction previous = believed;
  if (action) believed = *action;
  if (old) *old = previous;
  return true;
}

// A fault in a thread that blocks its signal kills the process, so these two are only believed to be blocked.
int program_sigmask(int (*real)(int, const sigset_t*, sigset_t*), int how, const sigset_t* set, sigset_t* old) {
  auto believed = believed_blocked;
  sigset_t allowed;
  if (set) {
    allowed = *set;
    for (const int signal : kSignals) {
      const bool named = sigismember(set, signal) == 1;
      if (named || how == SIG_SETMASK) believed[index_of(signal)] = named && how != SIG_UNBLOCK;
      if (how != SIG_UNBLOCK) sigdelset(&allowed, signal);
    }
  }
  const int result = real(how, set ? &allowed : nullptr, old);
  if (result != 0) return result;
  for (const int signal : kSignals) {
    if (old && believed_blocked[index_of(signal)]) sigaddset(old, signal);
  }
  believed_blocked = believed;
  return 0;
}

bool survive_faults(void (*work)(void*), void* argument) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) {
    recovery = nullptr;
    return false;
  }
  recovery = &here;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  work(argument);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  recovery = nullptr;
  return true;
}

void run_aside(void (*work)(void*), void* argument) {
  constexpr std::size_t kStackSize = 8 << 20;
  const SignalsBlocked blocked;
  const CancellationDisabled disabled;
  void* stack = spare_stack.exchange(nullptr);
  if (!stack) stack = mmap(nullptr, kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return work(argument);
  // A fault in `work` would start again at the top of the program's signal stack, over this handler's frames.
  stack_t own{};
  auto job = [&] {
    const stack_t none{.ss_flags = SS_DISABLE};
    syscall(SYS_sigaltstack, &none, &own);
    work(argument);
    own.ss_flags &= ~SS_ONSTACK;
    syscall(SYS_sigaltstack, &own, nullptr);
  };
  arch::call_on_stack(
      &job, [](void* erased) { (*static_cast<decltype(job)*>(erased))(); }, static_cast<char*>(stack) + kStackSize);
  if (void* const other = spare_stack.exchange(stack)) syscall(SYS_munmap, other, kStackSize);
}

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGSEGV);
  change_mask(SIG_BLOCK, &all, &old_);
}

SignalsBlocked::~SignalsBlocked() { change_mask(SIG_SETMASK, &old_, nullptr); }

void abort_on_return() {
  const struct sigaction default_action {};
  __sigaction(SIGABRT, &default_action, nullptr);
  sigset_t until_return{};
  sigaddset(&until_return, SIGABRT);
  change_mask(SIG_BLOCK, &until_return, nullptr);
  raise(SIGABRT);
}

bool can_take_traps() {
  sigset_t mask{};
  change_mask(SIG_BLOCK, nullptr, &mask);
  for (const int signal : kSignals) {
    struct sigaction found {};
    if (sigismember(&mask, signal) == 1 || __sigaction(signal, nullptr, &found) != 0 || found.sa_sigaction != on_signal)
      return false;
  }
  constexpr std::size_t kLeastKernelFrame = 4096;
  constexpr std::size_t kHandlerFrames = 3072;
  stack_t stack{};
  if (syscall(SYS_sigaltstack, nullptr, &stack) != 0 || (stack.ss_flags & SS_ONSTACK) != 0) return false;
  return (stack.ss_flags & SS_DISABLE) != 0 ||
         stack.ss_size >= std::max(kernel_frame_size.load(), kLeastKernelFrame) + kHandlerFrames;
}

}  // namespace clsan::watch
