#include "report/abort_signal.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

// glibc's own name for sigaction, which no hook replaces.
extern "C" int __sigaction(int, const struct sigaction*, struct sigaction*);

namespace clsan::report {
namespace {

void (*notify_of_abort)();
struct sigaction programs_action;
std::atomic<bool> hooked;
std::atomic<bool> watching;

void step_aside() {
  watching = false;
  __sigaction(SIGABRT, &programs_action, nullptr);
}

void on_abort(int signal, siginfo_t* info, void*) {
  const int saved_errno = errno;
  notify_of_abort();
  step_aside();
  syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info);
  errno = saved_errno;
}

}  // namespace

void watch_for_abort(void (*notify)()) {
  struct sigaction found {};
  sigaction(SIGABRT, nullptr, &found);
  if (!hooked || found.sa_handler == SIG_IGN || watching) return;
  notify_of_abort = notify;
  programs_action = found;
  struct sigaction ours {};
  ours.sa_sigaction = on_abort;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  watching = __sigaction(SIGABRT, &ours, nullptr) == 0;
}

bool program_abort_action(int signal, const struct sigaction* action, struct sigaction* old) {
  hooked = true;
  if (signal != SIGABRT || !watching) return false;
  const struct sigaction previous = programs_action;
  if (action != nullptr) programs_action = *action;
  if (old != nullptr) *old = previous;
  if (programs_action.sa_handler == SIG_IGN) step_aside();  // so that exec passes that on
  return true;
}

}  // namespace clsan::report
