#pragma once

#include <pthread.h>

#include <atomic>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "layer/command/flush_trial.h"
#include "layer/command/indirect_access.h"
#include "layer/driver/call.h"
#include "layer/kernels/launches.h"
#include "layer/watching/watcher.h"
#include "report/reporter.h"
#include "rules/rules.h"
#include "watch/self_check.h"

namespace clsan::layer {

using rules::Findings;

// The state of one process, behind one lock.
//
// The lock is never held across a call into the driver or the dynamic linker, nor while the program's memory is read
// unprotected: drivers run callbacks with their own locks held, and a fault needs this lock to be judged.
class Checker {
 public:
  class Lock {
   public:
    explicit Lock(Checker& checker) : checker_(checker) { checker_.lock(); }
    Lock(const Lock&) = delete;
    ~Lock() { checker_.unlock(); }

   private:
    Busy busy_;
    Checker& checker_;
  };

  explicit Checker(const std::string& loader);

  // Runs `work` under the lock, then reports what it found.
  template <class Work>
  void transact(Work work) {
    if (judge(work)) halt();
  }

  // The same, but says whether the program must stop instead of stopping it.
  template <class Work>
  bool judge(Work work) {
    Findings found;
    std::optional<Lock> lock(std::in_place, *this);
    if (!without_exceptions([&] { work(found); })) give_up("clsan ran out of memory");
    return (!found.empty() || !watcher.is_settled() || watch::self_check) && end_transaction(lock, found);
  }

  [[noreturn]] void halt();
  void write_summary();

  // These need the lock.
  void complete(const model::Nodes& nodes, Findings& out);
  // The driver has gone past these, and runs code of the program's that it could not run otherwise.
  void passed(const model::Nodes& nodes, Findings& out);
  void open_gate(const model::CommandPtr& gate, bool failed, Findings& out);
  void excuse(const std::vector<model::NodePtr>& nodes);
  // The program may learn unseen that these, and all before them, are over. False if that is no news.
  bool hand_over(const model::Nodes& nodes);
  [[gnu::cold]] void give_up(const char* cause);
  Traits traits_of(const void* context) const;

  void lock() { pthread_mutex_lock(&mutex_); }
  void unlock() { pthread_mutex_unlock(&mutex_); }
  // Not under the lock.
  void count_call() {
    calls_.fetch_add(1, std::memory_order_relaxed);
    if (flush_trial::is_on.load(std::memory_order_relaxed)) flush_trial::note_call();
  }
  void start_afresh_after_fork();
  const report::Options& options() const { return reporter.options(); }

  report::Reporter reporter;
  model::Model model;
  Watcher watcher;
  IndirectAccess indirect_access;
  std::map<const void*, Traits> contexts;
  std::uint64_t commands = 0;
  Launches launches;
  unsigned due_destructors = 0;  // callbacks of released objects, that have yet to end
  std::set<std::string> unmodelled;
  std::atomic<unsigned> threads = 0;    // that have called OpenCL
  std::atomic<unsigned> callbacks = 0;  // of events, that are still to run

  // Findings on calls that the driver has yet to accept. If it crashes instead, they are reported.
  std::list<Findings> provisional;
  std::atomic<bool> has_provisional = false;

 private:
  [[gnu::noinline]] bool end_transaction(std::optional<Lock>& lock, Findings& found);
  [[gnu::cold]] void sift(Findings& found);
  [[gnu::cold]] bool publish(Findings& found);

  alignas(64) pthread_mutex_t mutex_ = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  alignas(64) std::atomic<std::uint64_t> calls_ = 0;
  std::vector<rules::Verdict> held_;
};

// Null until the first OpenCL call. It is never destroyed: calls can come after every destructor.
inline constinit std::atomic<Checker*> the_checker;

inline Checker& checker() { return *the_checker.load(std::memory_order_acquire); }

}  // namespace clsan::layer
