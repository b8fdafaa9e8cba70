// Two objects over the same host memory.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kHostPtrOverlap{"host-ptr-overlap", Severity::error,
                               "make one object over the memory, and sub-buffers of it for the parts."};

}  // namespace

void check_host_ptr_overlap(const Command& command, const Model&, Findings& out) {
  if (command.kind == Command::Kind::unmap) return;
  for (const Access& access : command.accesses) {
    const model::StoragePtr& storage = access.object->storage;
    for (const auto& overlap : storage->overlaps) {
      model::HostOverlap::Side side = overlap->sides[overlap->sides[0].storage.lock() == storage ? 1 : 0];
      const model::StoragePtr other = side.storage.lock();
      if (!other || other->live_objects == 0 || other->freed || !access.bytes.overlaps(overlap->bytes - storage->host))
        continue;
      for (const Access& sibling : command.accesses) {
        if (sibling.object->storage != other || !sibling.bytes.overlaps(overlap->bytes - other->host)) continue;
        side.used = command.origin;
        side.written = std::max(side.written, sibling.writes_each_byte());
      }
      const Certainty either_written = std::max(side.written, access.writes_each_byte());
      if (!side.used || !likely(either_written)) continue;
      out.add(kHostPtrOverlap, command.origin, "{}, which shares {} of host memory with {}; both are in use",
              action(access), amount(overlap->bytes.size()), other->name)
          .related(other->name + " used by", *side.used)
          .created(*storage)
          .created(*other)
          .certain_if(either_written == Certainty::certain);
      return;
    }
  }
}

}  // namespace clsan::rules
