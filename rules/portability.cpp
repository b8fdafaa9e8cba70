// Calls that this driver takes, and another refuses or gets wrong.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kNonportableCall{"nonportable-call", Severity::warning,
                                "correct the arguments: a stricter driver refuses the call."};
constexpr Rule kDriverHazard{"driver-hazard", Severity::warning,
                             "wait for the read before enqueueing the write, or copy on the device."};

// Such a driver moves these bytes when the command runs.
bool is_pinned(Range bytes, const Model& model) {
  const auto holds_them = [&](const auto& entry) {
    return entry.second->object->pinned && entry.second->host.overlaps(bytes);
  };
  return model.svm_at(bytes.begin) || std::ranges::any_of(model.live_maps(), holds_them);
}

}  // namespace

void report_accepted_flaw(const model::Clause& flaw, const Origin& call, Findings& out, std::string_view detail) {
  if (!flaw.error) return;
  out.add(kNonportableCall, call, "{} succeeded where the specification demands {}: {}{}", call.call, flaw.error,
          flaw.text, detail);
}

void check_write_from_pending_read(const Command& command, const Model& model, Findings& out) {
  if (command.blocking || command.in_place || command.host.empty() || likely(command.host.back().writes)) return;
  if (command.accesses.empty() || command.accesses[0].object->storage->usm) return;
  const HostAccess& source = command.host.back();
  const auto fills_it_first = [&](const HostAccess& read) {
    return read.bytes.overlaps(source.bytes) && model::Order::happens_before(*read.command, command);
  };
  const HostAccess* read = model.host_accesses.find_writer(source.bytes.bounds(), fills_it_first);
  if (!read || is_pinned(source.bytes.bounds(), model)) return;
  out.add(kDriverHazard, command.origin,
          "{} takes its source from a read that the program has not waited for. That is legal, but NVIDIA's driver "
          "may copy the source before the read has filled it",
          command.origin.call)
      .related("filled by", read->command->origin)
      .in_block(source.block)
      .at_most(command.queue->on_nvidia ? Severity::warning : Severity::note);
}

}  // namespace clsan::rules
