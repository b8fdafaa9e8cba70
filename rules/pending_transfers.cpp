// The host side of a transfer that the program has not waited for.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kReadNotReady{"read-not-ready", Severity::error,
                             "wait for the read's event, or finish its queue, before using the destination."};
constexpr Rule kWriteSourceModified{"write-source-modified", Severity::error,
                                    "wait for the write before changing its source, or give each write its own."};
constexpr Rule kHostRangeRace{"host-range-race", Severity::error,
                              "order the two commands with an event, or give each its own host memory."};

}  // namespace

void check_transfer_touch(const Touch& touch, const Model& model, Findings& out) {
  // Until its gate opens a transfer has not begun, but the specification reserves the memory from the call on.
  const auto touched = [&](const HostAccess& access) { return access.bytes.overlaps(touch.bytes); };
  if (const HostAccess* read = model.host_accesses.find_writer(touch.bytes, touched)) {
    out.add(kReadNotReady, touch.origin,
            "{} byte {} of the destination of a read of {} that the program has not waited for", action(touch),
            offset_in(read->bytes.bounds(), touch), amount(read->bytes.size()))
        .related("read by", read->command->origin)
        .in_block(read->block)
        .missing_wait_for(*read->command);
    return;
  }
  if (touch.kind != Touch::Kind::store) return;
  if (const HostAccess* write = model.host_accesses.find(touch.bytes, touched)) {
    out.add(kWriteSourceModified, touch.origin,
            "{} byte {} of the source of a write of {} that the program has not waited for", action(touch),
            offset_in(write->bytes.bounds(), touch), amount(write->bytes.size()))
        .related("written by", write->command->origin)
        .in_block(write->block)
        .missing_wait_for(*write->command)
        .certain_if(!write->command->gated());
  }
}

void report_changed_source(const Command& write, bool held_back, const Origin& noticed, Findings& out) {
  Verdict& verdict = out.add(kWriteSourceModified, write.origin,
                             "the source of this write changed before the program had waited for it");
  verdict.in_block(write.host.back().block).missing_wait_for(write).certain_if(!held_back);
  if (noticed.stack != 0) verdict.related("changed before", noticed);
}

void report_never_awaited(const Command& read, Findings& out) {
  out.add(kReadNotReady, read.origin,
          "the program never waited for this read, so any use of its destination was too early")
      .in_block(read.host.front().block)
      .missing_wait_for(read)
      .at_most(Severity::warning);
}

void check_host_range_race(const Command& command, const Model& model, Findings& out) {
  for (const HostAccess& access : command.host) {
    const HostAccess* other = model.host_accesses.find_race(access);
    if (!other) continue;
    out.add(kHostRangeRace, command.origin, "{} that {} {}, and nothing orders them", action(access),
            other->command->origin.call, likely(other->writes) ? "writes" : "reads")
        .related("races with", other->command->origin)
        .in_block(access.block)
        .missing_wait_for(*other->command)
        .unless_host_orders(*other->command, *access.command);
  }
}

}  // namespace clsan::rules
