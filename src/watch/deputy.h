#pragma once

namespace clsan::watch {

// A thread that does for a signal handler what a handler must not: lock, allocate, and use a deep stack.

// Idempotent, and needed again in a forked child. False if no thread could be had.
bool start_deputy();

// Safe in a signal handler. Waits for `work` to finish; false if there is no deputy.
bool ask_deputy(void (*work)(void*), void* argument);

template <class Work>
bool ask_deputy(Work work) {
  return ask_deputy([](void* erased) { (*static_cast<Work*>(erased))(); }, &work);
}

void forget_deputy_after_fork();

}  // namespace clsan::watch
