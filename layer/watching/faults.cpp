// From a signal to a judged touch. The handler only takes the stack; the deputy thread does the rest.
#include "layer/watching/faults.h"

#include "layer/checker/checker.h"
#include "layer/libc/host_events.h"
#include "report/stacks.h"
#include "watch/deputy.h"
#include "watch/signals.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

using watch::Fault;

bool resolve(const Fault& fault) {
  const bool trap = fault.source == Fault::Source::watchpoint;
  const Range byte = Range::of(fault.address, 1);
  if (this_thread.locked || (trap && this_thread.call)) return false;
  if (!trap && !program_memory.may_overlap(byte) && !view_memory.may_overlap(byte)) return false;

  report::RawStack stack;
  report::capture_interrupted_stack(stack, fault.pc, trap);
  Hit hit{fault, watch::thread_id(), this_thread.call != nullptr, this_thread.uses_opencl, this_thread.callback};
  bool ours = false;
  bool halts = false;
  watch::ask_deputy([&] {
    hit.origin = {nullptr, report::intern(stack), 0, next_step()};
    hit.loads_exactly = !trap || watch::Watchpoints::loads_exactly(fault.pc);
    halts = checker().judge([&](Findings& out) {
      ours = checker().watcher.hit(hit, out);
      for (rules::Verdict& verdict : out) verdict.finding().thread = hit.thread;
    });
    if (halts) checker().write_summary();
  });
  if (halts) watch::abort_on_return();
  return ours;
}

// The call that clsan has doubts about may be the very one that is crashing the driver.
void report_provisional() {
  if (!the_checker || this_thread.locked || !checker().has_provisional) return;
  watch::ask_deputy([] {
    checker().judge([](Findings& out) {
      for (Findings& found : checker().provisional) {
        out.insert(out.end(), found.begin(), found.end());
        found.clear();
      }
    });
  });
}

}  // namespace

void prepare_for_faults() { watch::set_fault_handlers({resolve, report_provisional}); }

}  // namespace clsan::layer
