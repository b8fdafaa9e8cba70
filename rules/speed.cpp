// Correct uses that cost more than they need to.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kAvoidableCopy{"avoidable-copy", Severity::note, "map the object: its data is in host_ptr already."};
constexpr Rule kPartialMap{"partial-map-of-pinned-image", Severity::note,
                           "read or write the region instead, or keep it in an image of its own."};

constexpr std::size_t kLarge = 128 << 10;
constexpr unsigned kAgainAndAgain = 4;
constexpr std::size_t kSmallShare = 8;

}  // namespace

void advise_on_speed(const Command& command, const Model&, Findings& out) {
  if (command.kind == Command::Kind::map && command.map && command.map->image && command.map->object->pinned) {
    const Map& map = *command.map;
    if (map.bytes.size() <= map.object->extent.size() / kSmallShare) {
      out.add(kPartialMap, command.origin,
              "{} of {} ({}, CL_MEM_ALLOC_HOST_PTR) are mapped; some drivers move all of it", amount(map.bytes.size()),
              map.object->name, amount(map.object->extent.size()))
          .created(*map.object);
    }
  }
  if (command.kind != Command::Kind::transfer || command.in_place || command.accesses.empty()) return;
  const Access& access = command.accesses[0];
  const Storage& storage = *access.object->storage;
  if (storage.reads_to_elsewhere == kAgainAndAgain - 1 && access.writes == Certainty::no &&
      access.bytes.size() >= kLarge) {
    out.add(kAvoidableCopy, command.origin,
            "{} (CL_MEM_USE_HOST_PTR) is copied to other host memory again and again, {} at a time",
            access.object->name, amount(access.bytes.size()))
        .created(storage);
  }
}

}  // namespace clsan::rules
