// What goes through a mapped pointer: too late, too early, outside the map, or against its flags.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kUseAfterUnmap{"use-after-unmap", Severity::error,
                              "finish with the data before the unmap, or copy it out.", Rule::Needs::accepted_call};
constexpr Rule kMapNotReady{"map-not-ready", Severity::error,
                            "wait for the map's event before using the pointer, or make the map blocking."};
constexpr Rule kMapOutOfBounds{
    "map-out-of-bounds", Severity::error,
    "map all that you touch, and step through an image by the pitches that the map returned.",
    Rule::Needs::accepted_call};
constexpr Rule kMapReadOnlyWrite{"map-read-only-write", Severity::error, "add CL_MAP_WRITE to the map's flags.",
                                 Rule::Needs::accepted_call};

std::ptrdiff_t distance(const Map& map, std::uintptr_t address) {
  return static_cast<std::ptrdiff_t>(address - map.host.start());
}

std::string place(const Map& map, std::uintptr_t address) {
  const std::ptrdiff_t offset = distance(map, address);
  if (!map.image || offset < 0) return fmt::format("byte {} of a map of {}", offset, amount(map.host.size()));
  const model::ImageLayout& image = *map.image;
  const std::size_t slice = image.pixels[2] > 1 ? offset / image.slice_pitch : 0;
  const std::size_t in_slice = offset - slice * image.slice_pitch;
  return fmt::format("{}row {}, column {} of a map of {} by {}{} pixels (row pitch {})",
                     image.pixels[2] > 1 ? fmt::format("slice {}, ", slice) : "", in_slice / image.row_pitch,
                     in_slice % image.row_pitch / image.pixel_size, image.pixels[0], image.pixels[1],
                     image.pixels[2] > 1 ? fmt::format(" by {}", image.pixels[2]) : "", image.row_pitch);
}

std::uintptr_t first_outside(Range inside, Range bytes) {
  return bytes.begin < inside.begin ? bytes.begin : std::max(bytes.begin, inside.end);
}

void report_not_ready(const Map& map, const Touch& touch, std::uintptr_t address, Findings& out) {
  if (map.mapped->uncertain()) return;
  out.add(kMapNotReady, touch.origin, "{} {} that the program has not waited for", action(touch), place(map, address))
      .mapped_by(map)
      .missing_wait_for(*map.mapped);
}

void report_read_only(const Map& map, const Touch& touch, std::uintptr_t address, Findings& out) {
  out.add(kMapReadOnlyWrite, touch.origin, "{} {} that is for reading only", action(touch), place(map, address))
      .mapped_by(map);
}

void check_view(const Map& map, const Touch& touch, Findings& out) {
  const std::uintptr_t address = touch.bytes.begin;
  if (!map.open_to_host()) {
    out.add(kUseAfterUnmap, touch.origin, "{} {} that was already unmapped", action(touch), place(map, address))
        .related("unmapped by", map.unmapped->origin)
        .mapped_by(map);
  } else if (!map.ready()) {
    report_not_ready(map, touch, address, out);
  } else if (!map.extent().contains(touch.bytes)) {
    out.add(kMapOutOfBounds, touch.origin, "{} {}", action(touch), place(map, first_outside(map.extent(), touch.bytes)))
        .mapped_by(map);
  } else if (touch.kind == Touch::Kind::store && !map.writable) {
    report_read_only(map, touch, address, out);
  }
}

// Maps of the program's own memory share their addresses, so a touch is right if any of them allows it.
void check_maps_in_place(const Storage& storage, const Touch& touch, Findings& out) {
  const Range bytes = (touch.bytes & storage.host_range()) - storage.host;
  const auto best = [&](auto allows) {
    return storage.maps.find(
        bytes, [&](const MapPtr& map) { return map->open_to_host() && map->bytes.overlaps(bytes) && allows(*map); });
  };
  const bool store = touch.kind == Touch::Kind::store;
  if (best([&](const Map& map) { return map.ready() && (map.writable || !store); })) return;
  const auto first_touched = [&](const Map& map) { return std::max(touch.bytes.begin, map.host.start()); };
  if (const MapPtr map = best([](const Map& other) { return other.ready(); })) {
    report_read_only(*map, touch, first_touched(*map), out);
  } else if (const MapPtr early = best([](const Map& other) { return !other.unmapped; })) {
    report_not_ready(*early, touch, first_touched(*early), out);
  }
}

}  // namespace

void check_mapped_touch(const Touch& touch, const Model& model, Findings& out) {
  if (const MapPtr map = model.views.find(Range::of(touch.bytes.begin, 1))) check_view(*map, touch, out);
  model.host_storages.for_each(touch.bytes, [&](const model::StoragePtr& storage) {
    if (storage->kind <= Storage::Kind::coarse_svm) check_maps_in_place(*storage, touch, out);
  });
}

void check_transfer_through_map(const Command& command, const Model& model, Findings& out) {
  for (const model::HostAccess& access : command.host) {
    const Range bytes = access.bytes.bounds();
    const MapPtr map = model.views.find(Range::of(bytes.begin, 1));
    if (!map) continue;
    const char* call = command.origin.call;
    if (!map->open_to_host()) {
      out.add(kUseAfterUnmap, command.origin, "{} is given {} that was already unmapped", call,
              place(*map, bytes.begin))
          .related("unmapped by", map->unmapped->origin)
          .mapped_by(*map);
    } else if (!map->extent().contains(bytes)) {
      out.add(kMapOutOfBounds, command.origin, "{} of {} reaches {}", call, amount(access.bytes.size()),
              place(*map, first_outside(map->extent(), bytes)))
          .mapped_by(*map);
    } else if (likely(access.writes) && !map->writable) {
      out.add(kMapReadOnlyWrite, command.origin, "{} stores to {} that is for reading only", call,
              place(*map, bytes.begin))
          .mapped_by(*map);
    }
  }
}

void check_unmap_of_busy_map(const Command& command, const Model& model, Findings& out) {
  for (const HostAccess& access : command.host) {
    const MapPtr map = model.views.find(Range::of(access.bytes.start(), 1));
    if (!map || !unordered(*map->mapped, command)) continue;
    out.add(kMapNotReady, command.origin, "{} can run before the map whose pointer it is given", command.origin.call)
        .mapped_by(*map)
        .missing_wait_for(*map->mapped)
        .unless_host_orders(*map->mapped, command);
  }
  if (command.kind != Command::Kind::unmap || !command.map) return;

  const Map& map = *command.map;
  const auto outlasts = [&](const HostAccess& access) { return unordered(*access.command, command); };
  if (const HostAccess* transfer = model.host_accesses.find(map.view, outlasts)) {
    out.add(kUseAfterUnmap, command.origin, "{} is unmapped while a transfer can still use the mapped pointer",
            map.object->name)
        .related("used by", transfer->command->origin)
        .mapped_by(map)
        .missing_wait_for(*transfer->command)
        .unless_host_orders(*transfer->command, command);
  } else if (!map.ready() && !map.watched && !command.gated() &&
             !model.host_accesses.find(map.host.bounds(), [](const HostAccess&) { return true; })) {
    out.add(kMapNotReady, command.origin,
            "{} is unmapped before the program has waited for its map, so any use of the pointer was too early",
            map.object->name)
        .mapped_by(map)
        .missing_wait_for(*map.mapped)
        .at_most(Severity::warning);
  }
}

void report_changed_slack(const Map& map, std::uintptr_t address, const Origin& unmap, Findings& out) {
  if (map.host.overlaps(Range::of(address, 1))) {
    out.add(kMapReadOnlyWrite, unmap, "the host has stored to {} that is for reading only", place(map, address))
        .mapped_by(map);
    return;
  }
  const bool between_rows = map.extent().contains(address);
  out.add(kMapOutOfBounds, unmap, "the host has stored to {}", place(map, address))
      .mapped_by(map)
      .certain_if(!between_rows);
}

}  // namespace clsan::rules
