// From a signal to a judged touch. The handler takes the checker's lock, which the faulting thread cannot be holding,
// and never uses the program's allocator.
#include "layer/watching/faults.h"

#include "layer/checker/checker.h"
#include "layer/libc/host_events.h"
#include "report/abort_signal.h"
#include "report/stacks.h"
#include "watch/signals.h"

namespace clsan::layer {
namespace {

using watch::Fault;

bool resolve(const Fault& fault) {
  const bool trap = fault.source == Fault::Source::watchpoint;
  // A guard may also cover the padding after a block, on the block's last page.
  const Range page = watch::pages_around(Range::of(fault.address, 1));
  if (this_thread.busy || !the_checker) return false;
  if (!trap && !program_memory.may_overlap(page) && !view_memory.may_overlap(page)) return false;

  report::RawStack stack;
  const bool is_the_drivers = trap && this_thread.call;
  if (!is_the_drivers) report::capture_interrupted_stack(stack, fault.pc, trap);
  bool ours = false;
  bool halts = false;
  watch::run_aside([&] {
    model::Origin origin{nullptr, 0, 0, next_step()};
    if (!is_the_drivers) without_exceptions([&] { origin.stack = report::intern(stack); });
    halts = checker().judge([&](Findings& out) { ours = checker().watcher.fault(fault, origin, out); });
    if (halts) checker().write_summary();
  });
  if (halts) watch::abort_on_return();
  return ours;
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

}  // namespace

void prepare_for_faults() {
  watch::Watchpoints::find_inexact_code();
  watch::set_fault_handlers({resolve, on_foreign_fault});
  report::watch_for_abort(on_abort);
}

}  // namespace clsan::layer
