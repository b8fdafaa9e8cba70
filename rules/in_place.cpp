// Reads and writes whose host pointer lies in CL_MEM_USE_HOST_PTR storage.
#include "model/host_copy.h"
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kInPlaceConflict{"in-place-transfer-conflict", Severity::error,
                                "unmap the object, and order every other use of it before or after the transfer."};
constexpr Rule kOverlapsHostPtr{"transfer-overlaps-host-ptr", Severity::error,
                                "transfer to other memory, or to exactly host_ptr + offset; or map the object."};

const char* noun(const Command& transfer) { return likely(transfer.host[0].writes) ? "read" : "write"; }

void check_start(const Command& transfer, Findings& out) {
  const model::MemObject& object = *transfer.accesses[0].object;
  const Storage& storage = *object.storage;
  const auto in_force = [&](const MapPtr& map) { return !map->unmapped; };
  const auto unfinished = [&](const Access& other) { return unordered(*other.command, transfer); };
  if (const MapPtr map = storage.maps.find(object.extent, in_force)) {
    out.add(kInPlaceConflict, transfer.origin, "in-place {} of {} while {} is mapped", noun(transfer), object.name,
            map->object->name)
        .mapped_by(*map)
        .missing("an unmap before the transfer")
        .unless_host_orders(transfer, transfer, [map] { return map->unmapped && !map->unmapped->pending(); });
  } else if (const Access* other = storage.log.find(object.extent, unfinished)) {
    out.add(kInPlaceConflict, transfer.origin,
            "in-place {} of {} can start before an earlier command on {} has finished", noun(transfer), object.name,
            other->object->name)
        .related("still used by", other->command->origin)
        .created(object)
        .missing_wait_for(*other->command)
        .unless_host_orders(*other->command, transfer);
  }
}

void check_use_during(const Access& access, Findings& out) {
  for (Command* transfer : access.object->storage->in_place_transfers) {
    const model::MemObject& object = *transfer->accesses[0].object;
    if (!object.extent.overlaps(access.object->extent) || !unordered(*transfer, *access.command)) continue;
    out.add(kInPlaceConflict, access.command->origin, "{} before the in-place {} of {} has finished", action(access),
            noun(*transfer), object.name)
        .related("transferred in place by", transfer->origin)
        .created(object)
        .missing_wait_for(*transfer)
        .unless_host_orders(*transfer, *access.command);
    return;
  }
}

}  // namespace

void check_in_place_transfer(const Command& command, const Model&, Findings& out) {
  if (command.in_place) return check_start(command, out);
  for (const Access& access : command.accesses) check_use_during(access, out);
}

void check_transfer_overlaps_host_ptr(const Command& command, const Model&, Findings& out) {
  if (command.in_place) return;
  for (const Access& access : command.accesses) {
    const Storage& storage = *access.object->storage;
    if (!storage.host_copy) continue;
    const Footprint own = access.bytes.moved_to(storage.host + access.bytes.start());
    if (!command.host.empty() && command.host[0].bytes.overlaps(access.object->extent + storage.host)) {
      out.add(kOverlapsHostPtr, command.origin, "the host side of this {} overlaps the storage of {} itself, {}",
              noun(command), access.object->name,
              own.start() == command.host[0].bytes.start()
                  ? "with other pitches"
                  : fmt::format("{} bytes from the data's own place",
                                static_cast<std::ptrdiff_t>(command.host[0].bytes.start() - own.start())))
          .created(storage)
          .certain_if(own.overlaps(command.host[0].bytes));
    }
    const auto* change = likely(access.reads) ? storage.host_copy->unpublished_in(access.bytes) : nullptr;
    if (change && change->by_transfer) {
      out.add(kOverlapsHostPtr, command.origin, "{}, whose storage a read has overwritten while it was not mapped",
              action(access))
          .related("overwritten by", change->origin)
          .created(storage)
          .certain_if(access.exact);
    }
  }
}

}  // namespace clsan::rules
