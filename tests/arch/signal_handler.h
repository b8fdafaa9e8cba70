#pragma once

#include <csignal>

namespace clsan::arch {

class Handler {
 public:
  Handler(int signal, void (*handle)(int, siginfo_t*, void*)) : signal_(signal) {
    struct sigaction action {};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(signal, &action, &previous_);
  }
  ~Handler() { sigaction(signal_, &previous_, nullptr); }

 private:
  int signal_;
  struct sigaction previous_ {};
};

}  // namespace clsan::arch
