// Hooks that keep clsan's fault handler in place, and its signals unblocked, without the program noticing.
#include "watch/signals.h"

#include <pthread.h>

#include "layer/libc/next.h"
#include "report/abort_signal.h"

using clsan::watch::program_sigmask;

namespace {

bool program_sigaction(int number, const struct sigaction* action, struct sigaction* old) {
  return clsan::report::program_abort_action(number, action, old) ||
         clsan::watch::program_sigaction(number, action, old);
}

sighandler_t set_handler(int number, sighandler_t handler, int flags, sighandler_t (*real)(int, sighandler_t)) {
  struct sigaction action {};
  struct sigaction old {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return handler != SIG_ERR && program_sigaction(number, &action, &old) ? old.sa_handler : real(number, handler);
}

}  // namespace

CLSAN_HOOK int sigaction(int number, const struct sigaction* action, struct sigaction* old) noexcept {
  return program_sigaction(number, action, old) ? 0 : CLSAN_NEXT(sigaction)(number, action, old);
}

CLSAN_HOOK sighandler_t signal(int number, sighandler_t handler) noexcept {
  return set_handler(number, handler, SA_RESTART, CLSAN_NEXT(signal));
}

// What `signal` means in strict ISO C.
CLSAN_HOOK sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(number, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER), CLSAN_NEXT(__sysv_signal));
}

CLSAN_HOOK int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return program_sigmask(CLSAN_NEXT(sigprocmask), how, set, old);
}

CLSAN_HOOK int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return program_sigmask(CLSAN_NEXT(pthread_sigmask), how, set, old);
}
