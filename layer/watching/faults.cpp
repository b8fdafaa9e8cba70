// From a signal to a judged touch. The handler takes the checker's lock, which the faulting thread cannot be holding,
// and never uses the program's allocator.
#include "layer/watching/faults.h"

#include "layer/checker/checker.h"
#include "layer/libc/host_events.h"
#include "layer/libc/next.h"
#include "report/abort_signal.h"
#include "report/stacks.h"
#include "watch/known_code.h"
#include "watch/signals.h"

namespace clsan::layer {
namespace {

using watch::Fault;

// `judge(origin, out)` runs under the lock.
template <class Judge>
[[gnu::noinline]] void judge_interrupted(std::uintptr_t pc, Judge judge) {
  report::RawStack stack;
  report::capture_interrupted_stack(stack, pc);
  bool halts = false;
  watch::run_aside([&] {
    model::Origin origin{nullptr, 0, 0, next_step()};
    without_exceptions([&] { origin.stack = report::intern(stack); });
    halts = checker().judge([&](Findings& out) { judge(origin, out); });
    if (halts) checker().write_summary();
  });
  if (halts) watch::abort_on_return();
}

bool resolve(const Fault& fault) {
  // A guard may also cover the padding after a block, on the block's last page.
  if (this_thread.busy || !the_checker || !may_be_watched(watch::pages_around(Range::of(fault.address, 1))))
    return false;
  bool ours = false;
  judge_interrupted(fault.pc, [&](const model::Origin& origin, Findings& out) {
    ours = checker().watcher.fault(fault, origin, out);
  });
  return ours;
}

void look_at(const watch::Step& step) {
  if (this_thread.busy || !may_be_watched(step.bytes)) return;
  bool matters = false;
  watch::run_aside([&] { checker().judge([&](Findings&) { matters = checker().watcher.step_matters(step); }); });
  if (!matters) return;
  judge_interrupted(step.pc,
                    [&](const model::Origin& origin, Findings& out) { checker().watcher.stepped(step, origin, out); });
}

// The call that clsan has doubts about may be the very one that is crashing the driver.
void report_provisional() {
  if (!the_checker || this_thread.busy || !checker().has_provisional) return;
  watch::run_aside([] {
    checker().judge([](Findings& out) {
      for (Findings& found : checker().provisional) {
        out.insert(out.end(), found.begin(), found.end());
        found.clear();
      }
    });
  });
}

void report_crash(const char* message, bool certain) {
  if (!the_checker || this_thread.busy) return;
  const Busy busy;
  report::RawStack stack;
  report::capture_signalled_stack(stack);
  watch::run_aside(
      [&] { without_exceptions([&] { checker().reporter.report_crash(message, report::intern(stack), certain); }); });
}

// As the program sees it.
bool is_fatal(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
}

// Some runtimes fault all the time. A handler that gives up restores the default, and the fault comes again.
void on_foreign_fault() {
  report_provisional();
  if (is_fatal(SIGSEGV) && is_fatal(SIGTRAP)) report_crash("a fault ended the process", true);
}

void on_abort() {
  report_provisional();
  report_crash("the process aborted", is_fatal(SIGABRT));
}

bool turns_are_needed() { return the_checker && checker().watcher.turns().are_needed(); }

}  // namespace

void prepare_for_faults() {
  watch::find_known_code(kHookedNames);
  watch::set_step_handler(look_at);
  watch::set_fault_handlers({resolve, on_foreign_fault});
  report::watch_for_abort(on_abort);
}

void TurnAfterCall::miss() {
  if (turns_are_needed()) watch::note_gap(Budget::unsteppable);
}

bool gets_turn(const char* call, std::uint32_t stack) {
  // Such a callback may be a command, with a place in the order that the host has not.
  const bool may_be_command = this_thread.in_callback && !this_thread.callback;
  if (!turns_are_needed() || may_be_command || this_thread.busy) return false;
  Watcher& watcher = checker().watcher;
  std::uint32_t steps = 0;
  {
    const KeepErrno keep;
    const Checker::Lock lock(checker());
    without_exceptions([&] { steps = watcher.enabled() ? watcher.turns().grant(call, stack) : 0; });
  }
  return steps > 0 && watch::prepare_turn(steps);
}

}  // namespace clsan::layer
