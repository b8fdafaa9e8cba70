// Commands that find other bytes in an object than the program meant them to.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kCommandRace{
    "command-race", Severity::error,
    "put the earlier command's event in the later one's wait list, or wait for it on the host."};
constexpr Rule kUninitializedRead{"uninitialized-read", Severity::warning,
                                  "write or fill the object first: new objects are not zeroed on every driver."};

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

void check_uninitialized_read(const Command& command, const Model&, Findings& out) {
  if (command.maps_or_unmaps() || command.gated()) return;
  for (const Access& access : command.accesses) {
    const Storage& storage = *access.object->storage;
    if (storage.initialized || access.reads != Certainty::certain || !(access.exact || access.object->image)) continue;
    // In a command buffer, an earlier part of the same command may write it.
    const auto fills_it = [&](const Access& other) {
      return other.object->storage.get() == &storage && other.writes != Certainty::no;
    };
    if (std::ranges::any_of(command.accesses, fills_it)) continue;
    out.add(kUninitializedRead, command.origin, "{}, which nothing has written", action(access)).created(storage);
  }
}

}  // namespace clsan::rules
