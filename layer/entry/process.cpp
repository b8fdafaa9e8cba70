// The checker's life in a process: its start, threads, fork and exit.
#include "layer/entry/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "layer/checker/checker.h"
#include "layer/driver/harsh/harsh.h"
#include "layer/kernels/launch.h"
#include "layer/libc/next.h"
#include "layer/watching/faults.h"
#include "watch/threads.h"
#include "watch/until_exec.h"

namespace clsan::layer {
namespace {

pid_t owner;  // a vfork child shares this memory, and must leave it alone
bool forked = false;
std::atomic<bool> ended;
thread_local bool fork_is_prepared;
int child_has_copied[2] = {-1, -1};

// As a layer, clsan is handed a table of the loader's or of another layer's functions.
std::string loader_path(const cl_icd_dispatch& driver) {
  Dl_info info{};
  return dladdr(reinterpret_cast<void*>(driver.clGetPlatformIDs), &info) ? info.dli_fname : "";
}

void before_fork() {
  // From a signal handler that interrupted clsan, nothing can be locked.
  fork_is_prepared = !std::exchange(this_thread.busy, true);
  if (!fork_is_prepared) return;
  checker().reporter.before_fork();
  checker().lock();
  child_has_copied[0] = child_has_copied[1] = -1;
  if (checker().watcher.shares_memory_with_children() && pipe2(child_has_copied, O_CLOEXEC) != 0)
    child_has_copied[0] = -1;
}

// The child copies the memory that clsan made shared. Until it has, or has called exec, the parent must not change it.
void after_fork_in_parent() {
  if (!fork_is_prepared) return;
  const KeepErrno keep;
  if (child_has_copied[0] >= 0) {
    close(child_has_copied[1]);
    char nothing = 0;
    TEMP_FAILURE_RETRY(read(child_has_copied[0], &nothing, 1));
    close(child_has_copied[0]);
  }
  checker().unlock();
  checker().reporter.after_fork(false);
  this_thread.busy = false;
}

void finish_fork() {
  const Checker::Lock lock(checker());
  without_exceptions([] { checker().watcher.finish_fork(); });
  if (child_has_copied[1] >= 0) close(child_has_copied[1]);
}

void after_fork_in_child() {
  if (!fork_is_prepared) return;
  owner = getpid();
  forked = true;
  if (child_has_copied[0] >= 0) close(child_has_copied[0]);
  bool may_wait = false;
  without_exceptions([&] {
    checker().start_afresh_after_fork();
    may_wait = child_has_copied[0] >= 0 && checker().watcher.may_put_off_fork();
  });
  checker().unlock();
  checker().reporter.after_fork(true);
  this_thread.busy = false;
  may_wait ? watch::put_off_until_exec(finish_fork, child_has_copied[1]) : finish_fork();
}

void start(const std::string& loader) {
  owner = getpid();
  auto* const made = new Checker(loader);
  harsh::start(made->reporter, [](Range bytes, const std::function<void()>& work) {
    const Checker::Lock lock(checker());
    checker().watcher.without_guards(bytes, work);
  });
  the_checker = made;
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// A handler registered while exit() runs the libraries' destructors runs right after the last of them, which may
// still call OpenCL. glibc lets it call exit() again, and then goes on with the new status.
__attribute__((destructor)) void at_unload() {
  const auto at_exit = [](int status, void*) {
    const int chosen = finish_process(status, true);
    if (chosen != status) std::exit(chosen);
  };
  on_exit(at_exit, nullptr);
}

}  // namespace

int finish_process(int status, bool orderly) {
  if (!the_checker || getpid() != owner || this_thread.busy || ended.exchange(true)) return status;
  if (!forked) await_late_reports();
  // What a child inherited, or a process dropped by leaving at once, is no leak.
  if (orderly && !forked) {
    rules::Sites sites;
    checker().judge([&](Findings&) { rules::leak_stacks(checker().model, sites); });
    without_exceptions([&] {
      for (auto& [stack, site] : sites) site = checker().reporter.site_of(stack);
    });
    checker().judge([&](Findings& out) {
      checker().watcher.exiting(out);
      rules::check_leaks(checker().model, sites, out);
    });
  }
  checker().write_summary();
  return checker().reporter.exit_status(status & 0xff);
}

void join_process(const cl_icd_dispatch& driver) {
  const KeepErrno keep;
  if (!the_checker) {
    // What needs the dynamic linker's lock comes first: a thread inside dlopen may be waiting just below.
    const std::string loader = loader_path(driver);
    prepare_for_faults();

    static std::once_flag once;
    std::call_once(once, start, loader);
  }
  watch::own_stack();
  this_thread.uses_opencl = true;
  ++checker().threads;
}

}  // namespace clsan::layer
