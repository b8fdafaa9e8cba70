// Commands that use the same bytes of an object in no order.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kCommandRace{
    "command-race", Severity::error,
    "put the earlier command's event in the later one's wait list, or wait for it on the host."};

Verdict& report_race(const Access& earlier, const Access& later, const Origin& origin, Findings& out) {
  return out.add(kCommandRace, origin, "{} and {}, and nothing orders them", action(later), action(earlier))
      .related("races with", earlier.command->origin)
      .created(*later.object)
      .certain_if(conflict_is_certain(earlier, later));
}

}  // namespace

void check_command_race(const Command& command, const Model&, Findings& out) {
  for (const Access& access : command.accesses) {
    const Access* other = access.object->storage->log.find_race(access);
    if (!other) continue;
    report_race(*other, access, command.origin, out)
        .missing_wait_for(*other->command)
        .unless_host_orders(*other->command, command);
  }
}

void report_recorded_race(const Access& earlier, const Access& later, const Origin& enqueue, Findings& out) {
  report_race(earlier, later, later.command->origin, out)
      .related("enqueued by", enqueue)
      .missing("a sync point or barrier between the recorded commands");
}

}  // namespace clsan::rules
