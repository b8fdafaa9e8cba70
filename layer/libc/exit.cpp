// Hooks on the ways out that run no handler, so that the process still leaves its summary and verdict.
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "layer/entry/process.h"
#include "layer/libc/next.h"

namespace {

[[noreturn]] void leave(int status) {
  status = clsan::layer::finish_process(status, false);
  for (;;) syscall(SYS_exit_group, status);
}

}  // namespace

CLSAN_HOOK void _exit(int status) { leave(status); }
CLSAN_HOOK void _Exit(int status) noexcept { leave(status); }
