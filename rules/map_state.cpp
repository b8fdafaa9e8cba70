// What may happen to an object while it is mapped.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kMapOverlap{"map-overlap", Severity::error,
                           "unmap the first map before making the second, or use one map.", Rule::Needs::nothing};
constexpr Rule kCommandOnMapped{"command-on-mapped", Severity::error,
                                "unmap first, and order the command after the unmap."};
constexpr Rule kUnmapBadPointer{"unmap-bad-pointer", Severity::error,
                                "unmap each map once, with the object and the very pointer of its map call.",
                                Rule::Needs::nothing};
constexpr Rule kReleaseWhileMapped{"release-while-mapped", Severity::warning,
                                   "enqueue the unmap before the last release.", Rule::Needs::accepted_call};

constexpr std::size_t kSearchLimit = 256;

bool is_coherent(const Storage& storage) { return storage.kind >= Storage::Kind::fine_svm; }

void check_access(const Access& access, Findings& out) {
  if (access.bytes.empty()) return;
  Command& command = *access.command;
  const Storage& storage = *access.object->storage;
  const auto excludes = [&](const MapPtr& map) {
    return (map->writable || likely(access.writes)) && map->in_force_for(command);
  };
  const auto shares_bytes = [&](const MapPtr& map) { return excludes(map) && map->bytes.overlaps(access.bytes); };
  MapPtr map = storage.maps.find(access.object->extent, shares_bytes, kSearchLimit);
  const bool overlapping = map != nullptr;
  if (!map) map = storage.maps.find(access.object->extent, excludes, kSearchLimit);
  if (!map) return;

  Verdict& verdict = out.add(kCommandOnMapped, command.origin, "{} while {}{} {} mapped for {}", action(access),
                             overlapping ? "" : "other bytes of ", map->object->name, overlapping ? "is" : "are",
                             map->writable ? "writing" : "reading");
  verdict.mapped_by(*map).certain_if(overlapping && (map->writable || access.writes == Certainty::certain));
  if (map->unmapped) {
    verdict.related("not ordered after", map->unmapped->origin).missing_wait_for(*map->unmapped);
  } else {
    verdict.missing("an unmap before the command");
  }
  verdict.unless_host_orders(*map->mapped, command, [map, user = command.shared_from_this()] {
    return (map->unmapped && !map->unmapped->pending()) || (!user->pending() && map->mapped->gated());
  });
}

}  // namespace

void check_map_overlap(const Command& command, const Model&, Findings& out) {
  if (command.kind != Command::Kind::map || !command.map) return;
  const Map& wanted = *command.map;
  const Storage& storage = *wanted.object->storage;
  if (storage.is_svm() && storage.svm_block.lock() == wanted.object) return;  // unspecified for clEnqueueSVMMap
  const auto clashes = [&](const MapPtr& live) {
    return !live->unmapped && (live->writable || wanted.writable) && live->bytes.overlaps(wanted.bytes);
  };
  // Behind a user event, the new map may be meant to start after an unmap that is still to come.
  const bool held_back = command.will_be_gated();
  if (const MapPtr live = storage.maps.find(wanted.bytes.bounds(), clashes, kSearchLimit); live && !held_back) {
    const Range bytes = wanted.bytes.bounds() - wanted.object->extent.begin;
    out.add(kMapOverlap, command.origin, "the map of {} ({}, bytes {} to {}) overlaps a live map", wanted.object->name,
            map_flags(wanted.flags), bytes.begin, bytes.end)
        .mapped_by(*live);
  }
}

void check_command_on_mapped(const Command& command, const Model&, Findings& out) {
  if (command.maps_or_unmaps() || command.kind == Command::Kind::svm_free) return;
  for (const Access& access : command.accesses) {
    const Storage& storage = *access.object->storage;
    if (!storage.maps.empty() && !is_coherent(storage)) check_access(access, out);
  }
}

void check_unmap_pointer(const model::MemObject& object, std::uintptr_t pointer, const Model& model,
                         const Origin& unmap, Findings& out) {
  if (model.live_map(pointer, [&](const Map& map) { return map.object.get() == &object; })) return;
  MapPtr near = model.live_map(pointer, [](const Map&) { return true; });
  if (!near) near = model.views.find(Range::of(pointer, 1));
  if (!near)
    near = object.storage->maps.find(object.extent,
                                     [&](const MapPtr& map) { return map->host.overlaps(Range::of(pointer, 1)); });
  const std::string why = !near                           ? "is no live map of it"
                          : near->object.get() != &object ? "is a map of " + near->object->name
                          : near->host.start() != pointer ? "is not where its map starts"
                                                          : "was already unmapped";
  Verdict& verdict = out.add(kUnmapBadPointer, unmap, "the pointer given to unmap {} {}", object.name, why);
  if (near && near->unmapped) verdict.related("unmapped by", near->unmapped->origin);
  if (near) verdict.mapped_by(*near);
}

void check_last_release(const model::MemObject& object, const Origin& release, Findings& out) {
  if (object.live_maps == 0) return;
  const auto its_own = [&](const MapPtr& map) { return !map->unmapped && map->object.get() == &object; };
  if (const MapPtr map = object.storage->maps.find(object.extent, its_own)) {
    out.add(kReleaseWhileMapped, release, "{} is released for the last time while it is still mapped", object.name)
        .mapped_by(*map);
  }
}

}  // namespace clsan::rules
