#include "layer/watching/turns.h"

#include <algorithm>
#include <utility>

#include "base/budgets.h"
#include "base/range.h"
#include "report/hash.h"
#include "report/stack_table.h"
#include "watch/signals.h"
#include "watch/stepper.h"

namespace clsan::layer {
namespace {

// Enough to return through a few wrappers and use a result.
constexpr std::uint32_t kShortestTurn = 128;
// What a process may spend before its sites are sampled as one: this many of the longest turns, and a step for every
// few calls. A site's first turn soon after a new need is the likeliest to find something, and may go further.
constexpr std::uint64_t kTurnsOfProcess = 8;
constexpr std::uint64_t kTurnsOfProcessForNewSites = 32;
constexpr std::uint64_t kNewSitesAfterNeed = 16;
constexpr std::uint64_t kCallsPerStep = 8;
// With sampling=0 it may spend this many before any limit applies, which takes some seconds.
constexpr std::uint64_t kTurnsWithoutSampling = 256;
constexpr std::uint64_t kWholeProcess = 0;

thread_local std::uint32_t latest_stack;
thread_local std::uint64_t latest_site;

}  // namespace

Turns::Turns(const report::Options& options) : options_(options) {
  if (!options.watchpoints) problem_ = "watchpoints=0; remove that option to enable it";
  if (options.watchpoints_per_site == 0) problem_ = "watchpoints_per_site=0; remove that option to enable it";
  if (options.max_steps == 0) problem_ = "max_steps=0; remove that option to enable it";
}

Turns::Need Turns::need() {
  has_new_need_ = true;
  new_sites_since_need_ = 0;
  ++needs_;
  return Need(this);
}

bool Turns::can_step() {
  if (problem_) return false;
  watch::hold_fault_signals();
  problem_ = watch::stepping_problem();
  return !problem_;
}

bool Turns::may_end_loop(Site& site) const {
  if (std::exchange(site.round, sampling_.waits()) != sampling_.waits())
    site.calls_in_last_round = std::exchange(site.calls_in_round, 0);
  return ++site.calls_in_round == site.calls_in_last_round && site.calls_in_round > 1;
}

// A turn ends long before the next line of Python, so it is the same from each line that runs the same machine code.
bool Turns::is_new_code(std::uint64_t kind_of_call, std::uint32_t stack) {
  const report::StoredStack frames = report::stack_table().find(stack);
  if (frames.python.empty()) return true;
  return code_under_python_.insert(report::mix(kind_of_call, address_of(frames.native.data()))).second;
}

std::uint64_t Turns::unlimited_steps() const {
  return options_.sampling ? 0 : kTurnsWithoutSampling * options_.max_steps;
}

bool Turns::is_sampled(std::uint64_t site, bool is_promising) {
  const std::uint64_t turns = is_promising ? kTurnsOfProcessForNewSites : kTurnsOfProcess;
  const std::uint64_t allowed = unlimited_steps() + turns * options_.max_steps + ++requests_ / kCallsPerStep;
  return sampling_.watches(watch::steps_taken() < allowed ? site : kWholeProcess);
}

std::uint32_t Turns::grant(const char* call, std::uint32_t stack) {
  if (watch::turn_ran_out()) {
    ++sites_[latest_site].ran_out;
    ++ran_out_anywhere_;
  }
  // A call that takes no stack is known by the one before it. Of many polls, the one that brings a result stands out.
  if (stack != 0) latest_stack = stack;
  const std::uint64_t kind_of_call = address_of(call) << 1 | std::exchange(has_new_need_, false);
  latest_site = report::mix(kind_of_call, latest_stack);
  const auto [site, is_new] = sites_.try_emplace(latest_site);
  // Results are used after the last call of a loop, so that one counts as a site of its own.
  const std::uint64_t sampled = may_end_loop(site->second) ? ~latest_site : latest_site;

  const bool is_promising =
      is_new && is_new_code(kind_of_call, latest_stack) && ++new_sites_since_need_ <= kNewSitesAfterNeed;
  const bool is_limited = watch::steps_taken() >= unlimited_steps();
  if (problem_ || (is_limited && !is_sampled(sampled, is_promising)) || !can_step()) {
    exceeded(problem_ ? Budget::no_stepping : options_.sampling ? Budget::turns : Budget::steps_of_process);
    watch::skip_turn(!problem_);
    return 0;
  }
  // Where the program goes on for long, more steps are unlikely to reach its next call either.
  const unsigned halvings = std::max(site->second.ran_out, is_limited ? ran_out_anywhere_ / 2 : 0);
  const std::uint32_t most = options_.max_steps;
  return std::max(most >> std::min(halvings, 31U), std::min(most, kShortestTurn));
}

}  // namespace clsan::layer
