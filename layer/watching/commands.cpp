// The part of HostWatcher that follows commands.
#include "layer/driver/call.h"
#include "layer/watching/host_watcher.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

using model::Command;

constexpr std::size_t kMaxPolledResults = 8;

bool uses_svm(const Command& command) {
  return std::ranges::any_of(command.accesses, [](const auto& access) { return access.object->storage->is_svm(); });
}

}  // namespace

void HostWatcher::calling(const model::Origin& call, std::uintptr_t stack_pointer, Findings& out) {
  maps_.guard_again();
  end_frames(watch::thread_id(), stack_pointer, call, out);
}

Redirection HostWatcher::starting(Command& command, std::uintptr_t stack_pointer, Findings& out) {
  Redirection redirection;
  if (!equipment_.options.watch_host) return redirection;
  for (const model::Access& access : command.accesses) {
    storages_.hold(command, access);
    if (command.maps_or_unmaps()) continue;
    maps_.driver_needs(*access.object->storage);
    maps_.flush_views_of(access);
  }
  svm_commands_ += uses_svm(command);
  if (command.kind == Command::Kind::kernel) check_copied_sources(command, out);

  for (std::size_t index = 0; index < command.host.size(); ++index) {
    model::HostAccess& access = command.host[index];
    std::vector<model::StoragePtr> held;
    const std::optional<std::uintptr_t> to_map = maps_.transfer_starting(access.bytes);
    const std::uintptr_t to_twin = storages_.hold_host(access, held);
    using Memory = TransferWatcher::Memory;
    const bool drivers =
        !held.empty() || drivers_memory_.find(access.bytes.bounds()) || model_.svm_at(access.bytes.start());
    const Memory memory = drivers ? Memory::storage : to_map ? Memory::view : Memory::plain;
    const std::uintptr_t to_detour = transfers_.starting(access, memory, stack_pointer, redirection.must_land, out);
    redirection.offsets[index] = to_map.value_or(0) + to_twin + to_detour;
    redirection.wants_event |= !command.blocking && to_map && likely(access.writes);
    if (held.empty()) continue;
    auto& all_held = held_by_host_side_[&command];
    all_held.insert(all_held.end(), held.begin(), held.end());
  }
  redirection.wants_event |= !command.blocking && TransferWatcher::takes_detour(command);

  if (command.map && command.kind == Command::Kind::map) {
    redirection.wants_event = !command.blocking && command.map->object->storage->host == 0;
  } else if (command.map) {
    const model::Map& map = *command.map;
    const bool gated = command.will_be_gated();
    if (!gated && !map.view.empty()) transfers_.open(map.view);
    redirection.offsets[0] = maps_.unmapping(map, command, gated, out) + map.object->storage->driver_offset;
  }
  return redirection;
}

void HostWatcher::refused(Command& command) {
  if (!equipment_.options.watch_host) return;
  Findings ignored;
  ended(command, false, ignored);
  if (command.map && command.kind == Command::Kind::unmap) maps_.unmap_refused(*command.map);
  settle();
}

void HostWatcher::mapped(const model::MapPtr& map, std::uint32_t site) {
  const model::Storage& storage = *map->object->storage;
  if (storage.host != 0) {
    map->host = map->host.moved_to(map->host.start() - storage.driver_offset);
  } else if (enabled()) {
    maps_.mapped(map, site);
    if (map->view.empty()) mapped_in_place(map->host.bounds());
  }
}

void HostWatcher::mapped_in_place(Range bytes) {
  if (enabled()) maps_in_place_.emplace(bytes.begin, drivers_memory_.insert(bytes, true));
}

void HostWatcher::unmapped_in_place(std::uintptr_t pointer) {
  const auto found = maps_in_place_.find(pointer);
  if (found == maps_in_place_.end()) return;
  drivers_memory_.erase(found->second);
  maps_in_place_.erase(found);
}

void HostWatcher::accepted(Command& command, std::uintptr_t stack_pointer) {
  if (!equipment_.options.watch_host) return;
  if (command.map && command.kind == Command::Kind::unmap && !command.gated()) close_map(*command.map);
  if (!command.blocking) {
    for (const model::Access& access : command.accesses) storages_.changed(*access.object->storage);
    if (const auto held = held_by_host_side_.find(&command); held != held_by_host_side_.end()) {
      for (const model::StoragePtr& storage : held->second) storages_.changed(*storage);
    }
    for (const model::Access& access : command.host) maps_.transfer_changed(access.bytes, false);
    storages_.settle();
    if (command.map && command.kind == Command::Kind::map && !command.map->watched) {
      const model::Map& map = *command.map;
      command.map->watched =
          map.object->storage->kind > model::Storage::Kind::coarse_svm || storages_.forbids(map.host.bounds(), false);
    }
  }
  transfers_.accepted(command, stack_pointer, [this](Range bytes, bool store) { return forbids(bytes, store); });
}

void HostWatcher::close_map(const model::Map& map) {
  // The driver may free its own memory with the program's free().
  if (map.view.empty() && map.object->storage->host == 0) {
    transfers_.open(map.host.bounds());
    model_.forget_host_accesses(map.host.bounds());
    unmapped_in_place(map.host.start());
  }
  maps_.unmapped(map);
  if (!model_.polled_results.empty()) forget_polled();
}

void HostWatcher::ended(Command& command, bool ran, Findings& out) {
  const model::Origin noticed = this_thread.call ? this_call().known_origin() : model::Origin{};
  transfers_.ended(command, noticed, out);
  svm_commands_ -= uses_svm(command);
  for (const model::Access& access : command.accesses) {
    storages_.release(command, access);
    if (ran && !command.maps_or_unmaps() && access.writes != model::Certainty::no) maps_.refresh_views_of(access);
  }
  if (command.host.empty()) return;
  for (const model::Access& access : command.host) {
    if (model_.views.find(Range::of(access.bytes.start(), 1)))
      changed_in_views_.emplace_back(access.bytes, ran && likely(access.writes));
  }
  if (const auto held = held_by_host_side_.extract(&command)) {
    for (const model::StoragePtr& storage : held.mapped()) storages_.release(*storage);
  }
}

void HostWatcher::completed(const std::vector<model::NodePtr>& nodes, Findings& out) {
  if (!equipment_.options.watch_host) return;
  if (!nodes.empty()) equipment_.renew_watchpoint_turns();
  for (const model::NodePtr& node : nodes) {
    Command& command = model::as_command(node);
    ended(command, true, out);
    if (command.map && command.kind == Command::Kind::map) maps_.ready(*command.map);
  }
}

void HostWatcher::settle() {
  transfers_.settle();
  for (const auto& [bytes, filled] : changed_in_views_) maps_.transfer_changed(bytes, filled);
  changed_in_views_.clear();
  storages_.settle();
}

void HostWatcher::gate_opened(const std::vector<model::NodePtr>& nodes, Findings& out) {
  if (!equipment_.options.watch_host) return;
  for (const model::NodePtr& node : nodes) {
    const Command& command = model::as_command(node);
    transfers_.freed_to_run(command, this_call().known_origin(), out);
    for (const model::Access& access : command.host) {
      if (!likely(access.writes)) maps_.flush_gated_sources(access.bytes);
    }
    for (const model::Access& access : command.accesses) {
      storages_.changed(*access.object->storage);
      if (command.kind == Command::Kind::svm_free) svm_ending(*access.object->storage);
    }
    if (!command.map || command.kind != Command::Kind::unmap) continue;
    if (!command.map->view.empty()) transfers_.open(command.map->view);
    maps_.unmapping(*command.map, command, false, out);
    close_map(*command.map);
  }
  storages_.settle();
}

void HostWatcher::land(const Command& command) {
  transfers_.land(command);
  for (const model::Access& access : command.host) maps_.transfer_changed(access.bytes, likely(access.writes));
  if (command.map && command.kind == Command::Kind::map) maps_.ready(*command.map);
}

void HostWatcher::let_go(const Command& command) {
  transfers_.let_go(command);
  for (const model::Access& access : command.host) changed_in_views_.emplace_back(access.bytes, false);
  for (const model::Access& access : command.accesses) {
    const model::Storage& storage = *access.object->storage;
    if (storage.host != 0) storages_.open(storage.host_range(), false);
  }
}

void HostWatcher::polled(const model::Nodes& nodes, const model::Origin& query) {
  if (!enabled() || equipment_.watchpoints.problem()) return;
  for (const model::NodePtr& node : model::Order::pending_ancestry(nodes)) {
    const Command& command = model::as_command(node);
    const auto add = [&](const Footprint& bytes) {
      if (model_.polled_results.size() < kMaxPolledResults)
        model_.polled_results.push_back({bytes, command.origin, query});
    };
    for (const model::Access& access : command.host) {
      if (likely(access.writes)) add(access.bytes);
    }
    if (command.map && command.kind == Command::Kind::map && !command.map->unmapped) add(command.map->host);
  }
}

void HostWatcher::watch_polled() {
  if (model_.polled_results.empty()) return;
  const Footprint& bytes = model_.polled_results.back().bytes;
  equipment_.watchpoints.unwatch(&polled_);
  polled_.clear();
  polled_.emplace_back(program_memory, bytes.bounds());
  equipment_.watch_words(&polled_, bytes, [](Range) { return false; });
}

void HostWatcher::forget_polled() {
  if (polled_.empty()) return;
  equipment_.watchpoints.unwatch(&polled_);
  polled_.clear();
  model_.polled_results.clear();
}

}  // namespace clsan::layer
