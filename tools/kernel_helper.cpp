#include "kernel_helper.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <vector>

#include "report/user_input.h"

namespace clsan::command {
namespace {

constexpr const char* kRemedy =
    "; on Debian or Ubuntu, install libclang-16-dev libclang-cpp16-dev libclang-common-16-dev llvm-16-dev";

// What ldd would print. The loader stops before it relocates Clang, which is most of the helper's start.
// Empty if the program cannot be started; errno then says why.
std::optional<std::string> loader_trace(std::string program) {
  std::string version = "--version";
  std::string trace_only = "LD_TRACE_LOADED_OBJECTS=1";
  const std::array<char*, 3> arguments{program.data(), version.data(), nullptr};
  std::vector<char*> variables{trace_only.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.push_back(nullptr);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return std::nullopt;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string trace;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(ends[0], block.data(), block.size()))) > 0;)
    trace.append(block.data(), size);
  close(ends[0]);
  // Its status is lost if the caller ignores SIGCHLD, so only its output counts.
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  errno = error;
  return error == 0 ? std::optional(trace) : std::nullopt;
}

// The libraries that are missing, and the loader's own words for those that are damaged or too old.
std::string complaints_in(std::string_view trace) {
  std::string complaints;
  while (!trace.empty()) {
    const std::size_t length = std::min(trace.find('\n'), trace.size() - 1) + 1;
    const std::string_view line = report::trimmed(trace.substr(0, length));
    trace.remove_prefix(length);
    const bool is_fault = line.ends_with(" => not found") || line.find("' not found (") != std::string_view::npos ||
                          line.find("error while loading") != std::string_view::npos;
    if (is_fault && complaints.find(line) == std::string::npos)
      complaints.append(complaints.empty() ? "" : ", ").append(line);
  }
  return complaints;
}

}  // namespace

std::string kernel_helper_problem(const std::filesystem::path& library) {
  const std::string helper = library.parent_path() / "clsan/clsan-rewrite";
  const std::optional<std::string> trace = loader_trace(helper);
  if (!trace) {
    const int error = errno;
    if (access(helper.c_str(), F_OK) == 0) return "cannot start " + helper + ": " + report::error_text(error);
    return helper + " is missing, as in a build without Clang 16" + kRemedy + ", then build clsan again";
  }
  const std::string complaints = complaints_in(*trace);
  return complaints.empty() ? "" : helper + " cannot load its libraries (" + complaints + ")" + kRemedy;
}

}  // namespace clsan::command
