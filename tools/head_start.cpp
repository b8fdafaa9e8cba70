#include "head_start.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "kernel_helper.h"
#include "launch.h"

namespace {

using clsan::command::Variables;

// Null unless the words are `run [--kernels] [--allow-no-opencl | --require-commands] -- PROGRAM ARGS...`.
char** command_in(char** words, clsan::report::Options& options) {
  const auto take = [&](std::string_view word) { return *words && *words == word && ++words; };
  if (!take("run")) return nullptr;
  options.kernels = take("--kernels");
  if (!take("--allow-no-opencl")) take("--require-commands");
  return take("--") && *words && **words ? words : nullptr;
}

// Returns the pid, or -1 if the program cannot be run.
pid_t spawn(char** command, const Variables& variables) {
  int failure[2];
  if (pipe2(failure, O_CLOEXEC) != 0) return -1;
  sigset_t all;
  sigset_t callers_mask;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &callers_mask);
  const auto callers_handling = std::signal(SIGCHLD, SIG_DFL);
  const auto restore_signals = [&] {
    std::signal(SIGCHLD, callers_handling);
    sigprocmask(SIG_SETMASK, &callers_mask, nullptr);
  };

  const pid_t pid = fork();
  char byte = 0;
  if (pid == 0) {
    // SIGKILL cannot be forwarded, so the kernel has to pass it on.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore_signals();
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    execvp(command[0], command);
    _exit(static_cast<int>(write(failure[1], &byte, 1)));
  }
  close(failure[1]);
  const bool runs = pid > 0 && read(failure[0], &byte, 1) == 0;
  close(failure[0]);
  if (runs) return pid;
  if (pid > 0) waitpid(pid, nullptr, 0);
  restore_signals();
  return -1;
}

}  // namespace

std::optional<std::string> head_start(char** words, const std::filesystem::path& library) {
  clsan::report::Options options;
  char** const command = command_in(words, options);
  if (!command || std::getenv("CLSAN_OPTIONS") || std::getenv("CLSAN_RUN_ID")) return std::nullopt;
  if (!clsan::command::can_be_preloaded(library.native()) || access(library.c_str(), R_OK) != 0) return std::nullopt;
  if (options.kernels && !clsan::command::kernel_helper_problem(library).empty()) return std::nullopt;
  try {
    const auto [run_id, log_dir, inbox, variables] = clsan::command::prepare_launch(library, options);
    if (const pid_t pid = spawn(command, variables); pid > 0) {
      fcntl(inbox, F_SETFD, 0);  // for Python alone
      return std::to_string(pid) + ',' + std::to_string(inbox) + ',' + run_id + ',' + log_dir;
    }
    rmdir(log_dir.c_str());
    return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;  // Python tries again, and tells the user
  }
}
