// Writes the stack of a crash to the file that CRASH_STACK names, so that a test can tell whose crash it was.
#pragma once

#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <cstdlib>

class CrashWitness {
 public:
  // Before the first OpenCL call: the handlers that come later pass a crash on to this one.
  static void install() {
    path_ = std::getenv("CRASH_STACK");
    if (!path_) return;
    void* frame = nullptr;
    backtrace(&frame, 1);  // its first call loads a library
    struct sigaction action {};
    action.sa_handler = write_stack;
    action.sa_flags = SA_RESETHAND | SA_NODEFER;
    constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (const int number : kSignals) sigaction(number, &action, nullptr);
    sigaction(SIGABRT, nullptr, &action);
    return_from_handler_ = reinterpret_cast<void*>(action.sa_restorer);
  }

 private:
  static void write_stack(int number) {
    constexpr int kDepth = 128;
    void* frames[kDepth];
    const int count = backtrace(frames, kDepth);
    int first = count;
    while (first > 0 && frames[first - 1] != return_from_handler_) --first;
    // Of two threads that crash, the first counts.
    const int file = open(path_, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file < 0) sleep(5);
    backtrace_symbols_fd(frames + first, count - first, file);
    raise(number);
  }

  static inline const char* path_;
  static inline void* return_from_handler_;
};
