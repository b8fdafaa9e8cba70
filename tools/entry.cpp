// The `clsan` executable: starts the Python command that is installed beside it.
//
// It is not a script because Python ignores SIGPIPE and SIGXFSZ before it runs any code, and the checked program must
// inherit them as the caller had them.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "head_start.h"

namespace {

constexpr int kCannotStart = 2;

std::string ignored_signals() {
  std::string list;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) list += std::to_string(number) + ',';
  }
  return list;
}

}  // namespace

int main(int argc, char** argv) {
  std::error_code error;
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  if (error) {
    std::fprintf(stderr, "clsan: cannot read /proc/self/exe: %s\n", error.message().c_str());
    return kCannotStart;
  }

  // Isolated, so that the checked program's PYTHONPATH and virtual environment do not reach the command.
  std::vector<std::string> words{CLSAN_PYTHON, "-IS", "-Xutf8", "-Xignored_signals=" + ignored_signals()};
  if (const auto started = head_start(argv + 1, prefix)) words.push_back("-Xstarted=" + *started);
  words.push_back(prefix / "share/clsan/python/start.py");
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  execv(CLSAN_PYTHON, arguments.data());
  std::perror("clsan: cannot start " CLSAN_PYTHON);
  return kCannotStart;
}
