#include "layer/watching/map_watcher.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kLeastMargin = 64 << 10;
constexpr std::size_t kMaxWarm = 64;
constexpr std::size_t kMaxWarmBytes = 20 << 20;
constexpr std::size_t kMaxCold = 2048;
constexpr std::size_t kMaxColdBytes = std::size_t{64} << 30;

// How many later maps from the same call site must have ended before a view is used again.
std::size_t quarantine(std::size_t size) { return size > (256 << 10) ? 1 : 8; }

std::size_t memory_held(const watch::View& view) { return view.is_copy() ? view.pages().size() : 0; }

// Only then is the memory around the map known to be the object's own. NVIDIA's is other staging memory.
bool has_supplied_storage(const model::Map& map) { return map.object->storage->replaced_flags.has_value(); }

}  // namespace

MapWatcher::Entry* MapWatcher::entry_of(const model::Map& map) const {
  const auto found = entries_.find(&map);
  return found == entries_.end() ? nullptr : found->second.get();
}

MapWatcher::Entry* MapWatcher::entry_at(std::uintptr_t address) const {
  const model::MapPtr map = equipment_.model.views.find(Range::of(address, 1));
  return map ? entry_of(*map) : nullptr;
}

// Only by the same call site, so that a stale pointer is still blamed on the right lines.
std::unique_ptr<MapWatcher::Entry> MapWatcher::take_for_reuse(const watch::View::Shape& shape, std::uint32_t site) {
  const auto same_site = [&](const Entry* entry) { return entry->site == site; };
  std::size_t left = std::ranges::count_if(warm_, same_site);
  for (auto at = warm_.begin(); left > quarantine(shape.bytes.size()); ++at) {
    if (!same_site(*at)) continue;
    --left;
    if (!(*at)->view->reuse(shape)) continue;
    std::unique_ptr<Entry> entry = std::move(entries_.extract((*at)->map.get()).mapped());
    warm_.erase(at);
    warm_bytes_ -= memory_held(*entry->view);
    equipment_.model.views.erase(entry->position);
    entry->closing = entry->opened = entry->escaped = false;
    return entry;
  }
  return nullptr;
}

void MapWatcher::mapped(const model::MapPtr& map, std::uint32_t site) {
  auto permit = equipment_.permit();
  if (!permit) return;
  const Range in_storage = map->bytes.bounds();
  // An index that is meant for the whole object can reach its length past the end of the map.
  watch::View::Shape shape{map->host, in_storage.begin, std::max(map->object->storage->size, kLeastMargin)};
  if (const auto found = supplied_.find(map->object->storage.get()); found != supplied_.end()) {
    shape.shared = found->second;
  } else if (map->host.bounds().size() >= watch::View::kSmallestAliased) {
    shape.on_heap = !heap_block_at(map->host.start()).empty();
  }
  std::unique_ptr<Entry> entry = take_for_reuse(shape, site);
  if (!entry) {
    entry = std::make_unique<Entry>();
    entry->view = watch::View::make(shape);
    if (!entry->view) return equipment_.count(Unwatched::map);
    entry->filtered.emplace(view_memory, entry->view->reserved());
  }
  entry->map = map;
  entry->site = site;
  entry->permit = std::move(permit);
  entry->position = equipment_.model.views.insert(entry->view->reserved(), map);
  map->host = entry->view->bytes();
  map->view = entry->view->reserved();
  map->watched = true;
  entries_.emplace(map.get(), std::move(entry));
}

void MapWatcher::guard(Entry& entry) {
  const model::Map& map = *entry.map;
  if (entry.closing || entry.opened || entry.escaped || !map.ready()) return;
  watch::Plan plan(entry.view->pages(), Protection::none);
  plan.set(map.host.bounds(), map.writable ? Protection::open : Protection::read_only);
  equipment_.restrict_to_transfers(plan, map.host.bounds());
  if (!entry.view->apply(plan)) equipment_.count(Unwatched::kernel_refused);
}

void MapWatcher::ready(const model::Map& map) {
  Entry* entry = entry_of(map);
  if (!entry || entry->closing) return;
  const model::Storage& storage = *map.object->storage;
  entry->view->pull(map.host);
  const auto another = [&](const model::MapPtr& other) { return other.get() != &map; };
  const auto by_others = [&](const model::Access& access) { return access.command->pending(); };
  const Range all{0, storage.size};
  if (!entry->view->is_copy() && has_supplied_storage(map) && !storage.maps.find(all, another) &&
      !storage.log.find(all, by_others)) {
    entry->view->remember_slack();
    entry->quiet_since = storage.writes;
  } else if (!entry->view->is_copy() && map.writable && !map.image && equipment_.enabled()) {
    const Range bytes = map.host.bounds();
    equipment_.watchpoints.watch_stores(entry, {bytes.end, entry->view->pages().end}, bytes.end);
    equipment_.watchpoints.watch_stores(entry, {entry->view->pages().begin, bytes.begin}, bytes.begin - 1);
  }
  entry->opened = false;
  if (map.ready() && equipment_.enabled()) return guard(*entry);
  entry->view->apply(watch::Plan(entry->view->pages(), Protection::open));
  entry->escaped = true;
}

void MapWatcher::push(Entry& entry, const Footprint& bytes) {
  if (!entry.view->is_copy() || !(entry.map->ready() || entry.opened || entry.escaped)) return;
  if (entry.view->forbids(bytes.bounds(), false)) entry.view->apply(watch::Plan(entry.view->pages(), Protection::open));
  const auto any = [](const model::Access&) { return true; };
  entry.view->push(bytes, equipment_.model.host_accesses.find_writer(bytes.bounds(), any) != nullptr);
}

void MapWatcher::check_slack(const Entry& entry, const model::Origin& unmap, Findings& out) const {
  const model::Map& map = *entry.map;
  const model::Storage& storage = *map.object->storage;
  const Range trusted = entry.quiet_since == storage.writes ? entry.view->pages() : Range{};
  if (const auto address = entry.view->changed_slack(trusted)) rules::report_changed_slack(map, *address, unmap, out);
}

std::uintptr_t MapWatcher::unmapping(const model::Map& map, const model::Command& unmap, bool gated, Findings& out) {
  Entry* entry = entry_of(map);
  if (!entry) return 0;
  if (!gated && !entry->closing) {
    if (map.writable || entry->opened || entry->escaped) push(*entry, map.host);
    if (!entry->opened && map.ready()) check_slack(*entry, unmap.origin, out);
    entry->closing = true;
    equipment_.watchpoints.unwatch(entry);
    entry->view->restore();
    entry->view->apply(watch::Plan(entry->view->pages(), Protection::none));
  }
  return entry->view->for_driver(0);
}

void MapWatcher::unmap_refused(const model::Map& map) {
  Entry* entry = entry_of(map);
  if (!entry || !map.open_to_host()) return;
  entry->closing = false;
  if (entry->opened || entry->escaped) entry->view->apply(watch::Plan(entry->view->pages(), Protection::open));
  guard(*entry);
}

void MapWatcher::cool(Entry* entry) {
  entry->view->discard();
  cold_.push_back(entry);
  cold_bytes_ += entry->view->reserved().size();
  while (cold_.size() > kMaxCold || cold_bytes_ > kMaxColdBytes) {
    const Entry* oldest = cold_.front();
    cold_.pop_front();
    cold_bytes_ -= oldest->view->reserved().size();
    equipment_.model.views.erase(oldest->position);
    entries_.erase(oldest->map.get());
  }
}

void MapWatcher::unmapped(const model::Map& map) {
  Entry* entry = entry_of(map);
  if (!entry || !entry->permit) return;
  entry->permit = nullptr;
  entry->closing = true;
  entry->view->close();
  // An alias would keep alive memory that the driver has given up.
  if (!entry->view->is_copy() && !has_supplied_storage(map)) return cool(entry);
  warm_.push_back(entry);
  warm_bytes_ += memory_held(*entry->view);
  while (warm_.size() > kMaxWarm || warm_bytes_ > kMaxWarmBytes) {
    Entry* oldest = warm_.front();
    warm_.pop_front();
    warm_bytes_ -= memory_held(*oldest->view);
    cool(oldest);
  }
}

std::optional<std::uintptr_t> MapWatcher::transfer_starting(const Footprint& bytes) {
  Entry* entry = entry_at(bytes.start());
  if (!entry) return std::nullopt;
  if (entry->closing || entry->escaped || !watch::pages_around(entry->map->host.bounds()).contains(bytes.bounds())) {
    // Reported by now. The driver gets the program's address, which must stay usable.
    open_for_good(bytes.bounds());
    return 0;
  }
  push(*entry, bytes);
  return entry->view->for_driver(0);
}

void MapWatcher::transfer_changed(const Footprint& bytes, bool filled) {
  Entry* entry = entry_at(bytes.start());
  if (!entry || entry->closing || entry->escaped) return;
  if (filled) entry->view->pull(bytes);
  if (filled && entry->map->ready()) entry->opened = false;
  guard(*entry);
}

void MapWatcher::flush_gated_sources(const Footprint& bytes) {
  Entry* entry = entry_at(bytes.start());
  if (!entry || entry->closing) return;
  push(*entry, bytes);
  guard(*entry);
}

template <class Visit>
void MapWatcher::for_each_copy_of(const model::Access& access, Visit visit) {
  const auto visit_copy = [&](const model::MapPtr& map) {
    Entry* entry = !map->unmapped && map->ready() && map->bytes.overlaps(access.bytes) ? entry_of(*map) : nullptr;
    if (!entry || entry->closing || !entry->view->is_copy()) return;
    visit(*entry);
    guard(*entry);
  };
  access.object->storage->maps.for_each(access.bytes.bounds(), visit_copy, model::AccessLog::kSearchLimit);
}

void MapWatcher::driver_needs(const model::Storage& storage) {
  if (!storage.replaced_flags) return;
  if (const auto found = supplied_.find(&storage); found != supplied_.end()) found->second->unpark();
}

void MapWatcher::flush_views_of(const model::Access& access) {
  for_each_copy_of(access, [&](Entry& entry) {
    if (entry.map->writable) push(entry, entry.map->host);
  });
}

void MapWatcher::refresh_views_of(const model::Access& access) {
  for_each_copy_of(access, [](Entry& entry) { entry.view->pull(entry.map->host); });
}

bool MapWatcher::forbids(Range bytes, bool store) const {
  const Entry* entry = entry_at(bytes.begin);
  return entry && entry->view->forbids(bytes, store);
}

void MapWatcher::open(Range bytes) {
  Entry* entry = entry_at(bytes.begin);
  if (!entry) return;
  if (!entry->closing) entry->view->pull(entry->map->host);
  entry->view->open_everything();
  entry->opened = true;
  if (entry->closing) opened_.push_back(bytes.begin);
}

void MapWatcher::open_for_good(Range bytes) {
  Entry* entry = entry_at(bytes.begin);
  if (!entry) return;
  entry->escaped = true;
  open(bytes);
  std::erase(opened_, bytes.begin);
}

void MapWatcher::guard_again() {
  for (const std::uintptr_t address : std::exchange(opened_, {})) {
    Entry* entry = entry_at(address);
    if (entry && entry->closing && !entry->escaped) entry->view->close();
  }
}

void MapWatcher::object_released(const model::MemObject& object) {
  const model::Storage& storage = *object.storage;
  if (storage.live_objects > 0) return;
  supplied_.erase(&storage);
  storage.maps.for_each({0, storage.size}, [&](const model::MapPtr& map) {
    Entry* entry = map->unmapped ? nullptr : entry_of(*map);
    if (!entry) return;
    // Released while mapped: the driver may free its side at any time.
    open_for_good(map->host.bounds());
    entry->view->forget_driver();
  });
  const auto aliases_it = [&](const Entry* entry) {
    return !entry->view->is_copy() && entry->map->object->storage.get() == &storage;
  };
  for (auto at = warm_.begin(); (at = std::find_if(at, warm_.end(), aliases_it)) != warm_.end();) {
    Entry* entry = *at;
    at = warm_.erase(at);
    cool(entry);
  }
}

bool MapWatcher::has_aliases() const {
  return std::ranges::any_of(entries_,
                             [](const auto& entry) { return entry.second->permit && !entry.second->view->is_copy(); });
}

void MapWatcher::after_fork_in_child() {
  for (auto& [map, entry] : entries_) {
    if (!entry->closing) entry->view->pull(map->host);
    entry->view->make_private_after_fork();
    entry->view->open_everything();
    entry->escaped = true;
  }
  warm_.clear();
  warm_bytes_ = 0;
}

}  // namespace clsan::layer
