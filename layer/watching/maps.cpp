#include "layer/watching/maps.h"

#include "watch/checksum.h"
#include "watch/self_check.h"

namespace clsan::layer {
namespace {

using watch::Shadow;

bool is_copy(const View& view) { return view.aliased.empty(); }

}  // namespace

Maps::State Maps::state_of(const model::Map& map) {
  if (map.unmapped && !map.unmapped->pending()) return State::ended;
  if (!map.open_to_host()) return State::ending;
  return map.mapped && map.ready() ? State::open : State::waiting;
}

Protection Maps::permitted(const model::Map& map) {
  const State state = state_of(map);
  if (state == State::open) return map.writable ? Protection::open : Protection::read_only;
  return state == State::waiting && map.mapped && map.mapped->uncertain() ? Protection::open : Protection::none;
}

Maps::Entry* Maps::entry_of(const model::Map& map) {
  const auto found = entries_.find(&map);
  return found == entries_.end() ? nullptr : &found->second;
}

const Maps::Entry* Maps::entry_at(std::uintptr_t address) const {
  const auto found = entries_.find(resources_.model.views.find(Range::of(address, 1)).get());
  return found == entries_.end() ? nullptr : &found->second;
}

DeliveryPtr Maps::mapped(model::Command& command) {
  const model::MapPtr& map = command.map;
  const auto supplied = supplied_.find(map->object->storage.get());
  std::unique_ptr<View> view =
      views_.take({map, command.origin.stack, supplied == supplied_.end() ? nullptr : supplied->second});
  if (!view) {
    mapped_in_place(map->host.bounds());
    return nullptr;
  }

  const std::uintptr_t theirs = map->host.start();
  const Footprint ours = map->host.moved_to(view->pages.begin + theirs % watch::page_size());
  Entry& entry = entries_[map.get()];
  entry.map = map;
  entry.shadow = std::make_shared<Shadow>(resources_.table, ours, theirs,
                                          is_copy(*view) ? Shadow::Join::copied : Shadow::Join::shared);
  entry.offset = entry.shadow->offset();
  if (is_copy(*view)) entry.delivery = deliveries_.add(command, entry.shadow, {});
  view->guard = resources_.table.guard(view->pages, entry.permitted);
  map->host = ours;
  map->view = view->room.range();
  entry.view = std::move(view);
  return entry.delivery;
}

void Maps::mapped_in_place(Range bytes) {
  const auto added = in_place_.emplace(bytes.begin, resources_.table.pin(bytes, Protection::open));
  in_place_bytes_.add(added->second.range(), 1);
}

void Maps::unmapped_in_place(std::uintptr_t pointer) {
  const auto found = in_place_.find(pointer);
  if (found == in_place_.end()) return;
  in_place_bytes_.add(found->second.range(), -1);
  in_place_.erase(found);
}

void Maps::advance(const model::Map& map) {
  Entry* entry = entry_of(map);
  if (!entry) return;
  const State state = state_of(map);
  if (const Protection wanted = permitted(map); std::exchange(entry->permitted, wanted) != wanted)
    entry->view->guard = resources_.table.guard(entry->view->pages, wanted);
  if (std::exchange(entry->state, state) == state) return;

  if (state == State::open) return watch_slack(*entry);
  entry->steps = nullptr;
  if (state != State::ended) return;
  deliveries_.drop(map.view);
  views_.give_back(std::move(entry->view));
  entries_.erase(&map);
}

void Maps::watch_slack(Entry& entry) {
  const model::Map& map = *entry.map;
  const model::Storage& storage = *map.object->storage;
  const Range pages = entry.view->pages;
  if (map.host == pages) return;

  // Only in clsan's own memory is what lies around the map known to be the object's. NVIDIA's is other staging memory.
  const auto another = [&](const model::MapPtr& other) { return other.get() != &map; };
  const bool is_at_rest = storage.changes_ended == storage.changes_begun && !storage.has_uncounted_changes;
  const bool copy = is_copy(*entry.view);
  if (copy || (!entry.view->supplied.expired() && is_at_rest && !storage.maps.find({0, storage.size}, another))) {
    const Pin pin = resources_.table.pin(pages, watch::needed_for(copy));
    if (resources_.table.forbids(pages, copy)) resources_.table.apply();
    copy ? entry.slack.fill(pages, map) : entry.slack.remember_around(pages, map);
    entry.changes_when_opened = storage.changes_begun;
  } else if (map.writable && !map.image) {
    entry.steps = resources_.turns.need();
  }
}

void Maps::check_slack(Entry& entry, const model::Origin& unmap, Findings& out) {
  const model::Map& map = *entry.map;
  const model::Storage& storage = *map.object->storage;
  const bool only_unmap_has_begun =
      storage.changes_begun == entry.changes_when_opened + 1 && !storage.has_uncounted_changes && resources_.enabled();
  if (entry.state != State::open || entry.misused || !(is_copy(*entry.view) || only_unmap_has_begun)) return;
  if (const auto address = entry.slack.first_changed()) rules::report_changed_slack(map, *address, unmap, out);
}

void Maps::to_driver(Entry& entry) {
  if (!entry.shadow || !(entry.map->writable || entry.misused)) return;
  if (entry.delivery->state != Delivery::State::delivered) return;
  deliveries_.expose(entry.map->host.bounds());
  watch::verify(entry.shadow->to_driver(), "clsan's own copies do not fault");
}

Maps::Unmapping Maps::unmapping(const model::Command& unmap, std::vector<DueData>& deliver_first, Findings& out) {
  const model::Map& map = *unmap.map;
  Entry* entry = entry_of(map);
  if (!entry) return {};
  check_slack(*entry, unmap.origin, out);
  if (!is_copy(*entry->view)) return {entry->offset};

  const Range bytes = map.host.bounds();
  const bool may_yet_change = unmap.will_be_gated() || unmap.uncertain() || resources_.table.pins().may_store(bytes);
  if (!deliveries_.any_in(bytes) && !((map.writable || entry->misused) && may_yet_change)) {
    to_driver(*entry);
    return {entry->offset};
  }
  deliveries_.needed_by(unmap, bytes, deliver_first);
  entry->held_unmap = &unmap;
  return {entry->offset, true};
}

bool Maps::is_held(const model::Command& unmap) {
  const Entry* entry = unmap.map ? entry_of(*unmap.map) : nullptr;
  return entry && entry->held_unmap == &unmap;
}

void Maps::pass_back(const model::Command& unmap, bool may_run) {
  if (!is_held(unmap)) return;
  Entry* entry = entry_of(*unmap.map);
  entry->held_unmap = nullptr;
  // An unmap that has failed may have taken the driver's memory with it.
  if (!may_run) return;
  to_driver(*entry);
  deliveries_.cancel(*entry->delivery);
}

std::uintptr_t Maps::offset_for_transfer(Range bytes) {
  const Entry* entry = entry_at(bytes.begin);
  if (!entry || is_copy(*entry->view) || !entry->shadow || !entry->view->pages.contains(bytes) || entry->map->unmapped)
    return 0;
  // Guards will come and go here, at a cost for each page that is present.
  if (std::exchange(entry->view->populated, false)) watch::PageTable::unpopulate(entry->view->pages);
  return entry->offset;
}

void Maps::misused(Range bytes) {
  if (const Entry* entry = entry_at(bytes.begin)) entry_of(*entry->map)->misused = true;
}

template <class Visit>
void Maps::for_each_open_copy(const model::Command& command, Visit visit) {
  for (const model::Access& access : command.accesses) {
    const auto visit_copy = [&](const model::MapPtr& map) {
      Entry* entry = !map->unmapped && map->bytes.overlaps(access.bytes) ? entry_of(*map) : nullptr;
      if (entry && entry->state == State::open && entry->shadow && is_copy(*entry->view) &&
          !resources_.table.pins().may_touch(map->host.bounds()) && !deliveries_.any_in(map->host.bounds())) {
        visit(*entry, access);
      }
      return false;
    };
    std::size_t limit = model::kSearchLimit;
    access.object->storage->maps.find_among(access.bytes.bounds(), visit_copy, limit);
  }
}

void Maps::command_starting(const model::Command& command) {
  if (entries_.empty() || command.maps_or_unmaps() || command.will_be_gated()) return;
  for_each_open_copy(command, [&](Entry& entry, const model::Access& access) {
    to_driver(entry);
    const auto sum = likely(access.writes) ? watch::checksum(entry.map->host) : std::nullopt;
    if (sum) entry.lent.emplace(*sum, &command);
  });
}

void Maps::command_ended(const model::Command& command) {
  if (entries_.empty()) return;
  for_each_open_copy(command, [&](Entry& entry, const model::Access&) {
    if (!entry.lent || entry.lent->second != &command) return;
    // What the host has stored since counts for more.
    if (std::exchange(entry.lent, std::nullopt)->first == watch::checksum(entry.map->host))
      entry.shadow->to_program(false);
  });
}

// Fresh shared pages cost several times what the allocator's reused ones do. Without them a view is a copy.
bool Maps::wants_supplied(std::uint32_t site, std::size_t size) const {
  constexpr unsigned kTemporaries = 4;
  const auto released = supplied_and_released_.find(site);
  return !resources_.options.sampling || size > Views::kLargestCopied || released == supplied_and_released_.end() ||
         released->second < kTemporaries;
}

void Maps::supplied(const model::Storage& storage, std::shared_ptr<watch::SharedMemory> memory) {
  supplied_[&storage] = std::move(memory);
}

void Maps::storage_released(const model::Storage& storage) {
  if (const auto supplied = supplied_.extract(&storage)) {
    views_.forget(supplied.mapped());
    ++supplied_and_released_[storage.created.stack];
  }
  storage.maps.for_each({0, storage.size}, [&](const model::MapPtr& map) {
    if (map->unmapped) return;
    // Released while mapped: the driver may free its side at any time, and the program keeps its own.
    if (map->view.empty() && storage.host == 0) unmapped_in_place(map->host.start());
    Entry* entry = entry_of(*map);
    if (!entry) return;
    if (entry->delivery) deliveries_.drop(map->host.bounds());
    entry->shadow = nullptr;
    resources_.table.pin(entry->view->pages, Protection::open).keep();
  });
}

// The pages of maps with no view that are shared only because clsan supplied them.
std::vector<Range> Maps::shared_in_place() const {
  std::vector<Range> pages;
  if (in_place_.empty()) return pages;
  const auto add = [&](Range run, int) {
    Range around = watch::pages_around(run);
    // A page can be made private only once.
    if (!pages.empty() && pages.back().overlaps(around)) around.begin = pages.back().end;
    if (!around.empty()) pages.push_back(around);
  };
  for (const auto& [storage, memory] : supplied_) in_place_bytes_.for_each_run(memory->range(), add);
  return pages;
}

bool Maps::has_aliases() const {
  return !shared_in_place().empty() ||
         std::ranges::any_of(entries_, [](const auto& entry) { return !is_copy(*entry.second.view); });
}

bool Maps::stop_stores_to_aliases() {
  watch::PageTable& table = resources_.table;
  for (const auto& [map, entry] : entries_) {
    if (!is_copy(*entry.view)) table.guard(entry.view->pages, Protection::read_only).keep();
  }
  table.apply();
  return shared_in_place().empty() && std::ranges::all_of(entries_, [&](const auto& entry) {
           return is_copy(*entry.second.view) || table.restricts_all_of(entry.second.view->pages);
         });
}

void Maps::make_private_after_fork() {
  watch::PageTable& table = resources_.table;
  for (auto& [map, entry] : entries_) {
    const View& view = *entry.view;
    if (is_copy(view) || !table.map_fresh(view.pages)) continue;
    Shadow(table, view.pages, view.aliased.begin, Shadow::Join::copied).to_program(false);
    entry.shadow = nullptr;
  }
  for (const Range pages : shared_in_place()) {
    const watch::Reservation room = table.reserve(pages.size(), pages.begin);
    if (!room) continue;
    Shadow aside(table, pages, room.range().begin, Shadow::Join::copied);
    // Some systems refuse an alias.
    const bool is_aside =
        table.alias(pages, room.range().begin) || (table.map_fresh(room.range()) && aside.to_driver());
    if (is_aside && table.map_fresh(pages)) aside.to_program(false);
  }
}

void Maps::verify_all() const {
  for (const auto& [map, entry] : entries_) {
    watch::verify(entry.state == state_of(*map) && entry.permitted == permitted(*map),
                  "each view permits what the model does");
  }
}

}  // namespace clsan::layer
