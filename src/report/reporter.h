#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/finding.h"
#include "report/options.h"

namespace clsan::report {

struct Summary {
  // A way of watching, such as "stepping". `detail` says why it is off and how to enable it.
  struct Mechanism {
    std::string name;
    bool in_use = false;
    std::string detail;
  };
  struct Unwatched {
    std::string reason;
    std::uint64_t count = 0;
    std::string remedy;
  };

  std::uint64_t calls = 0;
  std::uint64_t commands = 0;
  std::uint64_t launches = 0;  // of kernels; zero without the option `kernels`
  std::uint64_t checked_launches = 0;
  std::vector<Mechanism> watching;
  std::vector<Unwatched> unwatched;
  std::vector<std::string> unmodelled;  // extension functions that were called and that clsan does not model
};

// The way out for findings: text on stderr and the process's log. Thread-safe.
class Reporter {
 public:
  // Reads CLSAN_OPTIONS, tells the user what is wrong with it, and writes the start record.
  Reporter(std::span<const std::string_view> rule_names, std::string loader);
  ~Reporter();

  const Options& options() const;

  // False if the finding is suppressed or its rule is off. A new one is on disk when this returns.
  bool report(const Finding& finding);

  // True if a finding of this severity and rule, once reported, should stop the program.
  bool halts(const Finding& finding) const;

  // Equal for stacks that share their first line outside the wrappers.
  std::string site_of(StackId stack);

  void add_device(const std::string& name);

  // A call that has blocked for `hang_timeout` seconds, and what it waits for.
  void report_hang(const std::string& message, StackId stack, const std::vector<Side>& related);

  // Logs the stack with the last OpenCL calls. Only the first in a process counts, and none after the summary. It is
  // printed only if it is `certain` to end the process; the launcher sees for itself whether it did.
  void report_crash(const std::string& message, StackId stack, bool certain);

  // Only the first call in a process counts.
  void write_summary(const Summary& summary);

  // The status that this process should exit with, given its own.
  int exit_status(int own) const;

  // Call around fork(). The child starts a log of its own when it next has something to say.
  void before_fork();
  void after_fork(bool in_child);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clsan::report
