#include "head_start.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "kernel_helper.h"
#include "launch.h"
#include "report/suppressions.h"

namespace {

using clsan::command::Variables;

// Null unless the words are `run FLAGS... -- PROGRAM ARGS...`, with only flags that are sure to be right if the options
// are. Those that stand for options go to `settings`.
char** command_in(char** words, Variables& settings) {
  const auto is_among = [](std::string_view word, std::initializer_list<std::string_view> all) {
    return std::ranges::count(all, word) > 0;
  };
  if (!*words || std::string_view(*words++) != "run") return nullptr;
  while (*words && std::string_view(*words).starts_with("--") && (*words)[2]) {
    std::string name = *words++ + 2;
    std::optional<std::string> value;
    if (const std::size_t equals = name.find('='); equals != std::string::npos) {
      value = name.substr(equals + 1);
      name.resize(equals);
    }
    if (is_among(name, {"log-dir", "fail-on", "suppressions", "wrapper", "require-device"})) {
      if (!value && *words && **words != '-') value = *words++;
      if (value.value_or("").empty()) return nullptr;
    } else if (name != "harsh" &&
               (value || !is_among(name, {"kernels", "all", "allow-no-opencl", "require-commands"}))) {
      return nullptr;
    }
    if (name.starts_with("require-") || name.starts_with("allow-")) continue;
    std::ranges::replace(name, '-', '_');
    settings.emplace_back(name, value.value_or("1"));
  }
  return *words && std::string_view(*words++) == "--" && *words && **words ? words : nullptr;
}

// Throws std::runtime_error if they, or the suppressions that they name, have a problem.
clsan::report::Options checked_options(const Variables& settings, const std::filesystem::path& prefix) {
  std::vector<std::string> names;
  for (const auto& rule : std::filesystem::directory_iterator(prefix / "share/clsan/rules")) {
    if (rule.is_directory()) names.push_back(rule.path().filename());
  }
  const std::vector<std::string_view> rules(names.begin(), names.end());
  const char* const text = std::getenv("CLSAN_OPTIONS");
  clsan::report::Options options = clsan::command::options_of(text ? text : "", settings, rules);
  std::vector<std::string> problems;
  clsan::report::read_suppressions(options.suppressions, rules, problems);
  if (!problems.empty()) throw std::runtime_error(problems.front());
  return options;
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

std::optional<std::string> head_start(char** words, const std::filesystem::path& prefix) {
  const std::filesystem::path library = prefix / "lib/libclsan.so";
  Variables settings;
  char** const command = command_in(words, settings);
  if (!command || std::getenv("CLSAN_RUN_ID")) return std::nullopt;
  if (!clsan::command::can_be_preloaded(library.native()) || access(library.c_str(), R_OK) != 0) return std::nullopt;
  try {
    const clsan::report::Options options = checked_options(settings, prefix);
    if (options.kernels && !clsan::command::kernel_helper_problem(library).empty()) return std::nullopt;
    const auto [run_id, log_dir, inbox, variables] = clsan::command::prepare_launch(library, options);
    if (const pid_t pid = spawn(command, variables); pid > 0) {
      fcntl(inbox, F_SETFD, 0);  // for Python alone
      return std::to_string(pid) + ',' + std::to_string(inbox) + ',' + run_id + ',' + log_dir;
    }
    if (options.log_dir.empty()) rmdir(log_dir.c_str());
    return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;  // Python tries again, and tells the user
  }
}
