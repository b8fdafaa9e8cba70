#include "watch/self_check.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

namespace clsan::watch {

void invariant_broken(const char* invariant) {
  const std::string text = std::string("clsan: internal error: it is not true that ") + invariant + "\n";
  syscall(SYS_write, STDERR_FILENO, text.data(), text.size());
  std::signal(SIGABRT, SIG_DFL);
  std::abort();
}

}  // namespace clsan::watch
