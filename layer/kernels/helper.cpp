#include "layer/kernels/helper.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "layer/checker/checker.h"
#include "report/user_input.h"

// ThreadSanitizer takes every clone() for a fork.
extern "C" int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...);  // NOLINT

namespace clsan::layer {
namespace {

constexpr std::size_t kStackSize = 256 << 10;

// Taken at the load: the library's name may be a link, or relative to a folder that the program leaves.
const std::string& helper_path = *new std::string([] {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(run_helper), &self);
  std::error_code ignored;
  return (std::filesystem::canonical(self.dli_fname, ignored).parent_path() / "clsan/clsan-rewrite").string();
}());

class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor); }

  const int descriptor = memfd_create("clsan", MFD_CLOEXEC);
};

struct Run {
  std::array<const char*, 3> arguments;
  std::array<const char*, 2> variables;
  int input;
  int output;
  int milliseconds;
  int error = 0;
};

// A process that runs another program signals its parent when it ends. So this one, which does not, stands in between.
// It has the program's memory, and descriptors of its own.
int supervise(void* erased) {
  Run& run = *static_cast<Run*>(erased);
  const int output = fcntl(run.output, F_DUPFD, STDERR_FILENO + 1);
  dup2(run.input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  // dup2 leaves the flag on a descriptor that was in its place already.
  fcntl(STDIN_FILENO, F_SETFD, 0);
  closefrom(STDERR_FILENO + 1);

  // The helper holds the other end until it ends.
  int ends[2] = {-1, -1};
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t helper = 0;
  run.error = pipe(ends) != 0 ? errno
                              : posix_spawn(&helper, run.arguments[0], nullptr, &attributes,
                                            const_cast<char* const*>(run.arguments.data()),
                                            const_cast<char* const*>(run.variables.data()));
  if (run.error != 0) return 0;
  close(ends[1]);
  pollfd ended{ends[0], POLLIN, 0};
  if (TEMP_FAILURE_RETRY(poll(&ended, 1, run.milliseconds)) <= 0) {
    run.error = ETIMEDOUT;
    kill(helper, SIGKILL);
  }
  waitpid(helper, nullptr, 0);
  return 0;
}

void run_supervised(Run& run) {
  std::vector<std::max_align_t> stack(kStackSize / sizeof(std::max_align_t));
  // No handler of the program's may run in that process, and nothing may cancel this thread from it.
  const std::uint64_t all = ~std::uint64_t{0};
  std::uint64_t before = 0;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
  const pid_t supervisor = __clone(supervise, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &run);
  if (supervisor < 0) run.error = errno;
  if (supervisor > 0) waitpid(supervisor, nullptr, __WCLONE);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof all);
  pthread_setcancelstate(cancel_state, nullptr);
}

}  // namespace

const std::string& helper_identity() {
  static const auto* const identity = new std::string([] {
    struct stat status {};
    stat(helper_path.c_str(), &status);
    return fmt::format("{} {} {}", CLSAN_VERSION, status.st_size, status.st_mtime);
  }());
  return *identity;
}

std::string run_helper(const char* step, const std::string& input) {
  const MemoryFile in;
  const MemoryFile out;
  if (out.descriptor < 0 || pwrite(in.descriptor, input.data(), input.size(), 0) != std::ssize(input))
    throw Unchecked("cannot start clsan-rewrite: " + report::error_text(errno));
  const char* const folders = std::getenv("LD_LIBRARY_PATH");
  const std::string variable = fmt::format("LD_LIBRARY_PATH={}", folders ? folders : "");
  const double seconds = checker().options().kernel_timeout;
  Run run{{helper_path.c_str(), step, nullptr},
          {variable.c_str(), nullptr},
          in.descriptor,
          out.descriptor,
          seconds == 0 ? -1 : static_cast<int>(std::min<double>(seconds * 1000, INT_MAX))};
  run_supervised(run);
  if (run.error == ETIMEDOUT) throw Unchecked("clsan-rewrite took longer than kernel_timeout");
  if (run.error != 0) throw Unchecked(fmt::format("cannot start {}: {}", helper_path, report::error_text(run.error)));

  std::string output(std::max<off_t>(lseek(out.descriptor, 0, SEEK_END), 0), '\0');
  output.resize(std::max<ssize_t>(pread(out.descriptor, output.data(), output.size(), 0), 0));
  return output;
}

}  // namespace clsan::layer
