// The part of the model that follows commands and maps.
#include "base/prefetch.h"
#include "model/host_copy.h"
#include "model/model.h"

namespace clsan::model {
namespace {

constexpr std::size_t kMaxEndingMaps = 32;
constexpr std::size_t kMaxCrossQueueWaits = 64;

// Every later command is compared with all of such a list. One that races with an old entry nearly always races with a
// newer one too.
template <class T>
void append_to_recent(std::vector<T>& recent, T entry) {
  if (recent.size() == kSearchLimit) {
    exceeded(Budget::comparisons);
    recent.erase(recent.begin());
  }
  recent.push_back(std::move(entry));
}

bool is_in_place(const Command& command) {
  if (command.kind != Command::Kind::transfer || command.host.size() != 1 || command.accesses.size() != 1) return false;
  const Access& access = command.accesses[0];
  const Storage& storage = *access.object->storage;
  return storage.host != 0 && command.host[0].bytes == access.bytes.moved_to(storage.host + access.bytes.start());
}

void note_shared_use(const Storage& storage, const Access& access) {
  for (const auto& overlap : storage.overlaps) {
    if (!access.bytes.overlaps(overlap->bytes - storage.host)) continue;
    HostOverlap::Side& side = overlap->sides[overlap->sides[0].storage.lock().get() == &storage ? 0 : 1];
    const Certainty written = access.writes_each_byte();
    if (!side.used || written > side.written) side.used = access.command->origin;
    side.written = std::max(side.written, written);
  }
}

bool is_copy(const Command& command) {
  if (command.kind == Command::Kind::kernel || command.accesses.size() != 2) return false;
  const Access& from = command.accesses[0];
  const Access& to = command.accesses[1];
  return from.exact && to.exact && from.writes == Certainty::no && to.writes == Certainty::certain &&
         from.bytes.size() == to.bytes.size();
}

// Commands are entered in the order of their calls, and only user events can make them run in another.
bool runs_in_turn(const Command& copy, const Order& order) {
  const Access& to = copy.accesses[1];
  std::size_t seen = 0;
  const auto may_be_gated = [&](const Access& writer) {
    if (++seen == kSearchLimit) exceeded(Budget::comparisons);
    return seen == kSearchLimit || writer.command->gated();
  };
  if (copy.gated() || copy.uncertain()) return false;
  return !order.has_closed_gate() || !to.object->storage->log.find_writer(to.bytes.bounds(), may_be_gated);
}

void record_definedness(const Command& command, const Order& order) {
  const auto& accesses = command.accesses;
  const auto of = [](const Access& access) -> Definedness& { return access.object->storage->definedness; };
  if (is_copy(command) && !of(accesses[0]).first_unwritten(accesses[0].bytes).empty() && runs_in_turn(command, order))
    return of(accesses[1]).copied(of(accesses[0]), accesses[0].bytes, accesses[1].bytes);
  for (const Access& access : accesses) {
    // A kernel may cast const away.
    const bool may_write =
        access.writes != Certainty::no || (access.argument && access.object->kernels_write && !access.object->image);
    if (may_write && !access.observed && !of(access).all_written()) of(access).written(access.bytes);
  }
}

void note_user(std::vector<NodePtr>& users, const CommandPtr& command) {
  if (!users.empty() && Order::happens_before(*users.back(), *command)) {
    users.back() = command;
    return;
  }
  if (users.size() == users.capacity()) {
    std::erase_if(users, [](const NodePtr& user) { return !user->pending(); });
    users.reserve(2 * users.size());
  }
  users.push_back(command);
}

}  // namespace

MapPtr Model::live_map(std::uintptr_t pointer, const std::function<bool(const Map&)>& accept) const {
  MapPtr oldest;
  for (auto [at, end] = live_maps_.equal_range(pointer); at != end; ++at) {
    const MapPtr& map = at->second;
    if (accept(*map) && (!oldest || map->mapped->id() < oldest->mapped->id())) oldest = map;
  }
  return oldest;
}

void Model::place(Command& command, Fence fence, const Nodes& waits) {
  Queue& queue = *command.queue;
  order.place(command, queue.lane, fence, waits);
  for (Access& access : command.accesses) {
    access.command = &command;
    const Storage& storage = *access.object->storage;
    command.uses_host_storage |= storage.host != 0;
    if (!storage.last_users.empty()) prefetch(storage.last_users.back().get(), sizeof(Command));
  }
  for (HostAccess& access : command.host) access.command = &command;
  if (command.blocking) queue.flushed_through = queue.lane.last;

  for (const NodePtr& node : command.predecessors()) {
    Command& earlier = as_command(node);
    if (!earlier.queue || earlier.queue == command.queue) continue;
    std::erase_if(cross_queue_waits, [](const CrossQueueWait& wait) { return !wait.unflushed(); });
    const CrossQueueWait wait{earlier.shared_from_this(), command.shared_from_this()};
    if (!wait.unflushed()) continue;
    // Another thread may be about to flush its queue.
    const bool is_judged =
        earlier.queue->last_thread == queue.last_thread && cross_queue_waits.size() < kMaxCrossQueueWaits;
    is_judged ? cross_queue_waits.push_back(wait) : exceeded(Budget::queue_waits);
  }
}

void Model::admit(const CommandPtr& command) {
  order.add(command, command->queue->lane);
  command->in_place = command->uses_host_storage && is_in_place(*command);
  if (command->blocking) command->queue->flushed_through = command->id();
}

void Model::record(const CommandPtr& command) {
  record_definedness(*command, order);
  for (Access& access : command->accesses) record_access(command, access);
  for (HostAccess& access : command->host) record_host_access(*command, access);
  for (std::size_t kind = 0; kind < kUsmKinds && command->indirect.any(); ++kind) {
    if (command->indirect[kind]) note_user(indirect_users_[kind], command);
  }
  if (command->in_place) append_to_recent(command->accesses[0].object->storage->in_place_transfers, command.get());
  if (command->map && command->kind == Command::Kind::map) record_map(command);
  if (command->map && command->kind == Command::Kind::unmap) record_unmap(command);
}

void Model::record_access(const CommandPtr& user, Access& access) {
  const Command& command = *user;
  Storage& storage = *access.object->storage;
  ++storage.pending_uses;
  note_user(storage.last_users, user);
  if (!access.object->is_root) note_user(access.object->last_users, user);
  if (storage.kind != Storage::Kind::atomic_svm) storage.log.record(access);
  if (access.writes != Certainty::no && storage.copied_source && command.kind != Command::Kind::kernel)
    forget_copied_source(storage);
  if (!storage.host_copy || command.kind == Command::Kind::unmap || command.kind == Command::Kind::migration) return;

  note_shared_use(storage, access);
  if (command.in_place || command.kind == Command::Kind::map) {
    storage.host_copy->reconciled(access.bytes.bounds());
    return;
  }
  if (!command.host.empty() && access.writes == Certainty::no) ++storage.reads_to_elsewhere;
  // Reported by now, if it is wrong.
  if (likely(access.reads)) storage.host_copy->forget_unpublished(access.bytes.bounds());
  if (access.writes != Certainty::no) storage.host_copy->written_by_command(access);
}

void Model::record_host_access(Command& command, HostAccess& access) {
  const Range bounds = access.bytes.bounds();
  host_accesses.record(access);
  forget_copied_sources(bounds);
  std::erase_if(polled_results, [&](const PolledResult& result) { return result.bytes.overlaps(bounds); });
  host_storages.for_each(bounds, [&](const StoragePtr& storage) {
    const Range bytes = (bounds & storage->host_range()) - storage->host;
    const bool mapped = storage->maps.find(bytes, [&](const MapPtr& map) {
      return !map->unmapped && map->bytes.overlaps(bytes);
    }) != nullptr;
    if (storage->host_copy && likely(access.writes) && !command.in_place && !mapped &&
        access.bytes.overlaps(storage->host_range())) {
      storage->host_copy->changed_on_host({bytes & (access.bytes.row(0) - storage->host), command.origin, true, true});
    }
  });
}

void Model::record_map(const CommandPtr& command) {
  const MapPtr& map = command->map;
  map->mapped = command;
  map->position = map->object->storage->maps.insert(map->object->extent, map);
  ++map->object->live_maps;
  live_maps_.emplace(map->host.start(), map);
}

void Model::forget_live_map(const Map& map) {
  const auto [first, last] = live_maps_.equal_range(map.host.start());
  const auto entry = std::find_if(first, last, [&](const auto& other) { return other.second.get() == &map; });
  if (entry != last) live_maps_.erase(entry);
}

// An unmap of SVM names only the pointer, which several maps can share.
void Model::note_alternatives(const Map& ended) {
  constexpr std::size_t kMostShown = 4;
  const MapPtr left = live_map(ended.host.start(), [&](const Map& map) { return map.object == ended.object; });
  if (!left) return;
  left->alternatives = ended.alternatives;
  if (left->alternatives.size() < kMostShown)
    left->alternatives.push_back({ended.mapped->origin, ended.flags, ended.bytes.bounds()});
}

void Model::record_unmap(const CommandPtr& command) {
  const MapPtr& map = command->map;
  if (!map->position) return;
  map->unmapped = command;
  --map->object->live_maps;
  forget_live_map(*map);
  if (map->object->storage->is_svm()) note_alternatives(*map);

  // Behind a user event the map is still the host's, and forgetting it would accuse the host's accesses.
  if (command->gated()) return;
  auto& ending = map->object->storage->ending_maps;
  ending.push_back(map);
  if (ending.size() <= kMaxEndingMaps) return;
  exceeded(Budget::maps_of_one_object);
  drop_map(*MapPtr(ending.front()));
}

void Model::drop_map(Map& map) {
  Storage& storage = *map.object->storage;
  if (!map.unmapped) forget_live_map(map);
  std::erase_if(storage.ending_maps, [&](const MapPtr& other) { return other.get() == &map; });
  if (const auto position = std::exchange(map.position, std::nullopt)) storage.maps.erase(*position);
}

void Model::note_callback(const CommandPtr& command, const Origin& registered) {
  if (!command->in_place || !likely(command->host[0].writes)) return;
  const Access& access = command->accesses[0];
  append_to_recent(access.object->storage->callback_readers, {command, access.bytes, registered});
}

bool Command::may_signal_host() const {
  const auto has_atomics = [](const Access& access) {
    return access.object->storage->kind == Storage::Kind::atomic_svm;
  };
  return kind == Kind::kernel && uses_host_storage && std::ranges::any_of(accesses, has_atomics);
}

void Model::forget_accesses(Command& command) {
  for (HostAccess& access : command.host) host_accesses.forget(access);
  for (Access& access : command.accesses) access.object->storage->log.forget(access);
}

void Model::excuse(Command& command) {
  command.mark_uncertain();
  forget_accesses(command);
}

std::vector<NodePtr> Model::complete(const Nodes& nodes) {
  std::vector<NodePtr> done = order.complete(nodes);
  for (const NodePtr& node : done) forget_accesses(as_command(node));
  return done;
}

void Model::retire(Command& command) {
  if (command.in_place) {
    Storage& storage = *command.accesses[0].object->storage;
    std::erase(storage.in_place_transfers, &command);
    std::erase_if(storage.callback_readers, [](const CallbackReader& reader) { return !reader.read->pending(); });
  }
  if (command.map && command.kind == Command::Kind::unmap) drop_map(*command.map);
  for (const Access& access : command.accesses) {
    Storage& storage = *access.object->storage;
    if (--storage.pending_uses == 0 && storage.live_objects == 0) unindex_host_storage(storage);
  }
  if (const auto event = command.event.lock()) event->command = nullptr;
  command.accesses.clear();
  command.host.clear();
  command.aliases.clear();
  command.map = nullptr;
  command.queue = nullptr;
}

}  // namespace clsan::model
