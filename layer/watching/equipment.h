#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "model/model.h"
#include "report/reporter.h"
#include "report/stacks.h"
#include "rules/rules.h"
#include "watch/page_guard.h"
#include "watch/watchpoints.h"

namespace clsan::layer {

using rules::Findings;
using watch::Protection;

enum class Unwatched {
  read_in_part,
  read_without_watchpoints,
  watchpoint_limit,
  write_source,
  map,
  host_ptr_while_in_use,
  host_ptr_alias_limit,
  host_ptr,
  guard_budget,
  kernel_refused,
  too_many_commands,
  count_,
};

// What the watchers share: the means, their budgets, and the count of what went without.
class Equipment {
 public:
  // One of the `max_guards` guarded ranges. Each splits memory areas, which the program needs too.
  class Permit {
   public:
    explicit Permit(std::size_t& in_use) : in_use_(in_use) { ++in_use_; }
    Permit(const Permit&) = delete;
    ~Permit() { --in_use_; }

   private:
    std::size_t& in_use_;
  };

  // A stack frame that holds memory which OpenCL was given. It is followed for as long as this lives.
  struct Frame {
    int thread;
    Range stack;
    report::FrameMark mark;
    Range bytes;
  };

  Equipment(model::Model& model, const report::Options& options);

  bool enabled() const { return stopped_.empty(); }
  void stop(const std::string& cause) { stopped_ = cause; }

  // Whether guards may be set where a correct program can hit them.
  bool may_guard_legal_access() const { return no_legal_guards_ == nullptr; }

  // Gets the fault handler ready. False if it cannot be.
  bool arm();

  // Null, and counted, if the budget is spent.
  std::unique_ptr<Permit> permit();

  // The runs of whole pages in `bytes` that may be guarded and later made writable again.
  std::vector<Range> guardable_pages(const Footprint& bytes, Range block, std::uintptr_t stack_pointer) const;

  // Takes from `plan` what the pending transfers in `bytes` forbid.
  void restrict_to_transfers(watch::Plan& plan, Range bytes) const;

  // False, and counted, if the call site has had `watchpoints_per_site` turns since a command was last completed.
  // Moving a watchpoint costs several times what a small command does.
  bool grants_watchpoints(std::uint32_t site);
  void renew_watchpoint_turns() { watchpoint_turns_.clear(); }

  // Watches the first, middle and last word of `bytes`, those that `guarded` says no guard covers.
  bool watch_words(const void* owner, const Footprint& bytes, const std::function<bool(Range)>& guarded);

  std::shared_ptr<Frame> follow_frame(Range bytes);

  // The followed frames of `thread` that have ended. Each is told once.
  std::vector<Range> ended_frames(int thread, std::uintptr_t stack_pointer);

  void count(Unwatched reason) { ++unwatched_[static_cast<std::size_t>(reason)]; }
  void summarise(report::Summary& summary) const;

  model::Model& model;
  const report::Options& options;
  watch::Watchpoints watchpoints;

 private:
  std::string stopped_;
  const char* no_legal_guards_ = nullptr;
  std::size_t guards_ = 0;
  std::vector<std::weak_ptr<Frame>> frames_;
  std::map<std::uint32_t, int> watchpoint_turns_;
  std::array<std::uint64_t, static_cast<std::size_t>(Unwatched::count_)> unwatched_{};
};

}  // namespace clsan::layer
