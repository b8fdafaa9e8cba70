#include "head_start.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <random>
#include <string_view>
#include <utility>

namespace {

using Variables = std::array<std::pair<const char*, std::string>, 5>;

// Null unless the words are `run [--allow-no-opencl] -- PROGRAM ARGS...`.
char** command_in(char** words) {
  const auto take = [&](std::string_view word) { return *words && *words == word && ++words; };
  if (!take("run")) return nullptr;
  take("--allow-no-opencl");
  return take("--") && *words && **words ? words : nullptr;
}

bool needs_no_quoting(const std::string& path) {
  return path.starts_with('/') && path.find_first_of(" \t\n:$#'\"") == std::string::npos;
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
    for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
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
  char** const command = command_in(words);
  if (!command) return std::nullopt;
  std::random_device random;
  const std::string run_id = std::to_string(std::uniform_int_distribution<std::uint64_t>()(random));
  const char* const temporary = std::getenv("TMPDIR");
  const std::string log_dir = std::string(temporary ? temporary : "/tmp") + "/clsan-" + run_id;
  const Variables variables{{{"LD_PRELOAD", library},
                             {"OPENCL_LAYERS", library},
                             {"ASAN_OPTIONS", "verify_asan_link_order=0"},
                             {"CLSAN_RUN_ID", run_id},
                             {"CLSAN_OPTIONS", "log_dir=" + log_dir}}};
  for (const auto& [name, value] : variables) {
    if (std::getenv(name)) return std::nullopt;
  }
  if ((temporary && !*temporary) || !needs_no_quoting(log_dir) || !needs_no_quoting(library) ||
      access(library.c_str(), R_OK) != 0 || mkdir(log_dir.c_str(), S_IRWXU) != 0) {
    return std::nullopt;
  }
  if (const pid_t pid = spawn(command, variables); pid > 0) return std::to_string(pid) + ',' + run_id + ',' + log_dir;
  rmdir(log_dir.c_str());
  return std::nullopt;
}
