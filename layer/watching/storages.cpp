#include "layer/watching/storages.h"

#include "base/range_counts.h"
#include "layer/driver/call.h"
#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "model/host_copy.h"
#include "watch/areas.h"
#include "watch/checksum.h"
#include "watch/self_check.h"
#include "watch/signals.h"
#include "watch/stepper.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

using model::Storage;

// With more, an object is not guarded.
constexpr std::size_t kMaxFollowedMaps = 64;
// In a process, beyond the samples.
constexpr std::size_t kMostStaleBytesSummed = 128 << 20;

// Empty if there are too many.
std::optional<std::vector<const model::Map*>> open_maps(const Storage& storage) {
  std::vector<const model::Map*> maps;
  std::size_t limit = kMaxFollowedMaps;
  const auto add = [&](const model::MapPtr& map) {
    if (map->open_to_host()) maps.push_back(map.get());
    return false;
  };
  storage.maps.find_among({0, storage.size}, add, limit);
  return limit == 0 ? std::nullopt : std::optional(std::move(maps));
}

Protection permitted_by(const model::Map& map) {
  if (!map.ready()) return map.mapped->uncertain() ? Protection::open : Protection::none;
  return map.writable ? Protection::open : Protection::read_only;
}

}  // namespace

Storages::Entry* Storages::entry_of(const Storage& storage) {
  const auto found = storage.host == 0 ? entries_.end() : entries_.find(&storage);
  return found == entries_.end() ? nullptr : &found->second;
}

template <class Visit>
void Storages::for_each_entry(Range bytes, Visit visit) {
  resources_.model.host_storages.for_each(bytes, [&](const model::StoragePtr& storage) {
    if (Entry* entry = entry_of(*storage)) visit(*entry);
  });
}

void Storages::created(const model::StoragePtr& storage, bool may_guard, std::uintptr_t stack_pointer) {
  const Range bytes = storage->host_range();
  Entry& entry = entries_[storage.get()];
  entry.storage = storage;
  entry.filtered.emplace(program_memory, bytes);
  entry.frame = resources_.frames.follow(bytes);
  entry.is_on_stack = watch::own_stack().overlaps(bytes);
  if (resources_.model.views.find(bytes)) entry.in_view = resources_.table.pin(bytes, Protection::open);
  entry.watched = resources_.enabled() && !entry.in_view && storage->kind <= Storage::Kind::coarse_svm;
  // Memory that two objects share has two sets of permissions.
  if (!storage->overlaps.empty()) unwatch(bytes);

  // Without the hooks, memory could be freed and used again under a guard.
  if (entry.watched && may_guard && heap_hooks() == HeapHooks::complete) {
    resources_.table.apply();
    Guardable found = resources_.guardable(bytes, heap_block_at(bytes.begin), stack_pointer);
    if (!found.pages.empty()) entry.pages = found.pages[0];
    entry.to_touch = std::move(found.to_touch);
  }
  if (storage->kind == Storage::Kind::coarse_svm && entry.pages.empty()) exceeded(Budget::svm_guards);
  if (storage->host_copy && watch::sample_of(bytes) != bytes) exceeded(Budget::host_ptr_sample);
  changed(*storage);
}

void Storages::released(const Storage& storage) {
  Entry* entry = entry_of(storage);
  if (!entry) return;
  entry->watched = false;
  refresh(*entry);
  // Commands may still be using it, and a free before they end is wrong.
  if (entry->commands == 0) entries_.erase(&storage);
}

void Storages::command_starting(const model::Command& command, const model::Access& access, Findings& out) {
  Entry* entry = entry_of(*access.object->storage);
  if (!entry) return;
  const std::optional<Slack> slack = std::exchange(entry->slack, std::nullopt);
  if (command.kind == model::Command::Kind::unmap) {
    const auto changed =
        slack && command.map && entry->checksum_epoch == epoch_ ? slack->first_changed() : std::nullopt;
    if (changed && watch::is_private(entry->storage->host_range()))
      rules::report_changed_slack(*command.map, *changed, command.origin, out);
    entry->map_is_misused = false;
    if (command.map && !command.will_be_gated() && may_sum(*entry, command.map.get())) sum(*entry);
  } else if (likely(access.reads) && !command.maps_or_unmaps() && std::exchange(entry->host_had_its_turn, false) &&
             has_changed(*entry)) {
    entry->storage->host_copy->changed_on_host({{0, entry->storage->size}, {}, false});
  }
  // Only the guards are sampled. The model's picture of a host pointer rests on its checksum, and on guard_host_ptr.
  if (command.kind == model::Command::Kind::map && !entry->pages.empty() && !resources_.options.guard_host_ptr) {
    entry->is_sampled = resources_.samples(command.origin.stack, access.bytes.size());
    changed(*entry->storage);
  }
  ++entry->commands;
}

void Storages::access_added(const model::Access& access) {
  if (Entry* entry = entry_of(*access.object->storage)) ++entry->commands;
}

void Storages::command_ended(const model::Access& access, bool ran, Findings& out) {
  const Storage& storage = *access.object->storage;
  Entry* entry = entry_of(storage);
  if (!entry) return;
  changed(storage);
  entry->gaps_before = watch::gaps();
  if (!ran || access.command->uncertain()) entry->checksum.reset();
  if (--entry->commands > 0) return;
  if (storage.live_objects == 0 || storage.freed) return released(storage);
  const bool read_all = likely(access.reads) && access.bytes.covers(Range{0, storage.size});
  if (!std::exchange(entry->host_had_its_turn, true) && read_all && has_changed(*entry))
    rules::report_changed_storage(access, known_origin(), out);
}

void Storages::changed(const Storage& storage) {
  Entry* entry = entry_of(storage);
  if (entry && !std::exchange(entry->listed, true)) changed_.push_back(&storage);
}

void Storages::settle() {
  for (const Storage* storage : changed_) {
    const auto found = entries_.find(storage);
    if (found == entries_.end()) continue;
    found->second.listed = false;
    refresh(found->second);
  }
  changed_.clear();
}

// A page gets the most that any of its bytes permits, so no guard covers an access that is right.
Storages::Permitted Storages::permitted(const Entry& entry) const {
  if (!entry.watched || !entry.is_sampled || entry.pages.empty()) return {};
  const Storage& storage = *entry.storage;
  const auto maps = open_maps(storage);
  if (!maps || (maps->empty() && !storage.is_svm() && !resources_.options.guard_host_ptr)) return {};

  constexpr auto level = [](Protection protection) { return static_cast<int>(protection) + 1; };
  RangeCounts bytes;
  bytes.set(storage.host_range(), level(storage.is_svm() ? Protection::none : Protection::open));
  if (storage.host_copy && resources_.options.guard_host_ptr)
    storage.host_copy->for_each_stale([&](Range stale) { bytes.set(stale + storage.host, level(Protection::none)); });
  // Where maps overlap, the one that permits most counts. The gaps between rows are no part of a map.
  for (const Protection protection : {Protection::none, Protection::read_only, Protection::open}) {
    for (const model::Map* map : *maps) {
      const bool is_limit = !storage.is_svm() && protection != Protection::open;
      if (permitted_by(*map) == protection && (map->host.contiguous() || !is_limit))
        bytes.set(map->host.bounds(), level(protection));
    }
  }

  Permitted found;
  bytes.for_each_run(storage.host_range(), [&](Range run, int value) {
    // What the pages hold beyond the storage is padding.
    if (run.end == storage.host_range().end) run.end = std::max(run.end, entry.pages.end);
    const Range pages = watch::pages_inside(run) & entry.pages;
    if (pages.empty() || value == level(Protection::open)) return;
    (value == level(Protection::none) ? found.closed : found.read_only).push_back(pages);
  });
  return found;
}

// Memory that was freed unseen would have its next owner blamed.
bool Storages::is_followed(const Entry& entry) {
  if (entry.frame) return entry.watched && entry.frame->thread == watch::thread_id();
  return entry.watched && (entry.storage->is_svm() || (heap_hooks() == HeapHooks::complete && !entry.is_on_stack));
}

bool Storages::needs_steps(const Entry& entry) const {
  const Storage& storage = *entry.storage;
  if (!entry.watched || !(entry.frame || is_followed(entry))) return false;
  const auto maps = open_maps(storage);
  if (!maps) {
    exceeded(Budget::maps_of_one_object);
    return false;
  }
  if (std::ranges::any_of(*maps, [](const model::Map* map) { return permitted_by(*map) == Protection::none; }))
    return true;
  if (storage.is_svm()) return maps->empty() && (entry.pages.empty() || !entry.pages.contains(storage.host_range()));
  return !storage.host_copy->first_stale().empty();
}

void Storages::watch_slack(Entry& entry) {
  const Storage& storage = *entry.storage;
  if (!entry.watched) entry.slack.reset();
  if (entry.slack || !entry.watched || entry.commands > 0 || entry.map_is_misused || !storage.host_copy ||
      !entry.is_sampled)
    return;
  const auto maps = open_maps(storage);
  if (!maps || maps->size() != 1 || !maps->front()->ready() || maps->front()->unmapped) return;
  if (resources_.table.pins().may_store(storage.host_range())) return;
  watch::hold_fault_signals();
  resources_.table.apply();
  entry.slack.emplace().remember_within(*maps->front(), entry.guards.size() == 1 ? entry.guards[0].range() : Range{});
  entry.checksum.reset();
  entry.checksum_epoch = epoch_;
}

void Storages::refresh(Entry& entry) {
  if (Permitted wanted = permitted(entry); wanted != entry.permitted) {
    for (const Range page : std::exchange(entry.to_touch, {})) watch::PageTable::populate(page);
    entry.guards = resources_.guard(wanted.closed, Protection::none);
    std::ranges::move(resources_.guard(wanted.read_only, Protection::read_only), std::back_inserter(entry.guards));
    entry.permitted = std::move(wanted);
  }
  if (!entry.watched || entry.checksum_epoch != epoch_) entry.checksum.reset();
  if (!entry.checksum && entry.commands == 0 && may_sum(entry, nullptr)) sum(entry);
  watch_slack(entry);
  if (const bool needed = needs_steps(entry); needed != (entry.steps != nullptr))
    entry.steps = needed ? resources_.turns.need() : nullptr;
}

bool Storages::may_sum(const Entry& entry, const model::Map* ending) const {
  const Storage& storage = *entry.storage;
  if (!entry.watched || !storage.host_copy) return false;
  const auto maps = open_maps(storage);
  return maps && std::ranges::all_of(*maps, [&](const model::Map* map) { return map == ending; });
}

std::optional<std::uint64_t> Storages::checksum_of(const Entry& entry) {
  const Range bytes = entry.storage->host_range();
  watch::hold_fault_signals();
  const Pin pin = resources_.table.pin(bytes, Protection::read_only);
  if (resources_.table.forbids(bytes, false)) resources_.table.apply();
  std::optional<std::uint64_t> sum = watch::checksum(watch::sample_of(bytes));
  if (sum && !entry.summed_stale.empty()) *sum += watch::checksum(entry.summed_stale).value_or(0);
  return sum;
}

void Storages::sum(Entry& entry) {
  const Storage& storage = *entry.storage;
  entry.lacks_checksum = resources_.table.pins().may_store(storage.host_range());
  if (entry.lacks_checksum) return exceeded(Budget::host_ptr_pinned);
  // A sample can miss the store that makes a later load right.
  Range stale;
  if (watch::sample_of(storage.host_range()) != storage.host_range() && stale_bytes_summed_ < kMostStaleBytesSummed)
    storage.host_copy->for_each_stale([&](Range piece) { stale = stale | piece; });
  stale.end = std::min(stale.end, stale.begin + kMostStaleBytesSummed / 4);
  stale_bytes_summed_ += stale.size();
  entry.summed_stale = stale + storage.host;
  entry.checksum = checksum_of(entry);
  entry.checksum_epoch = epoch_;
  entry.host_had_its_turn = true;
}

// Each change is told once.
bool Storages::has_changed(Entry& entry) {
  if (!entry.checksum || entry.checksum_epoch != epoch_) return false;
  const std::optional<std::uint64_t> before = std::exchange(entry.checksum, checksum_of(entry));
  // A command can change shared memory through another address.
  return entry.checksum && entry.checksum != before && watch::is_private(entry.storage->host_range());
}

void Storages::may_change(Range bytes) {
  if (bytes == kEverywhere) {
    ++epoch_;
  } else {
    for_each_entry(bytes, [](Entry& entry) {
      entry.checksum.reset();
      entry.slack.reset();
    });
  }
}

void Storages::before_load(Range bytes) {
  for_each_entry(bytes, [&](Entry& entry) {
    const Storage& storage = *entry.storage;
    if (!entry.checksum || !storage.host_copy->stale_in((bytes & storage.host_range()) - storage.host)) return;
    if (entry.checksum_epoch != epoch_) {
      storage.host_copy->reconciled({0, storage.size});
    } else if (has_changed(entry)) {
      storage.host_copy->changed_on_host({{0, storage.size}, {}, false});
    }
    changed(storage);
  });
}

bool Storages::may_judge_step(const model::Touch& touch) {
  bool may_judge = true;
  for_each_entry(touch.bytes, [&](Entry& entry) {
    const Storage& storage = *entry.storage;
    const Range bytes = touch.bytes & storage.host_range();
    may_judge &= is_followed(entry);
    if (!may_judge || touch.kind != model::Touch::Kind::load || !storage.host_copy ||
        !storage.host_copy->stale_in(bytes - storage.host) ||
        storage.log.find_writer(bytes - storage.host, [](const model::Access&) { return true; }))
      return;
    // The host may overwrite results and then load them. Stepping sees this thread do so, and a checksum any other.
    const bool is_summed =
        entry.checksum ? entry.summed_stale.contains(bytes) || watch::sample_of(storage.host_range()).overlaps(bytes)
                       : !entry.lacks_checksum;
    may_judge = is_summed && entry.gaps_before == watch::gaps();
    if (!may_judge) exceeded(Budget::stale_loads);
  });
  return may_judge;
}

bool Storages::any_stale_in(Range bytes) {
  bool found = false;
  for_each_entry(bytes, [&](const Entry& entry) {
    const Storage& storage = *entry.storage;
    found |= storage.host_copy && storage.host_copy->stale_in((bytes & storage.host_range()) - storage.host);
  });
  return found;
}

void Storages::touched(const model::Touch& touch, bool wrong) {
  for_each_entry(touch.bytes, [&](Entry& entry) {
    if (wrong && entry.slack) {
      entry.slack.reset();
      entry.map_is_misused = true;
    }
    if (touch.kind == model::Touch::Kind::store) entry.checksum.reset();
    changed(*entry.storage);
  });
}

void Storages::unwatch(Range bytes) {
  for_each_entry(bytes, [&](Entry& entry) {
    entry.watched = false;
    refresh(entry);
  });
}

void Storages::verify_all() const {
  for (const auto& [storage, entry] : entries_)
    watch::verify(entry.permitted == permitted(entry), "each host pointer and SVM block permits what the model does");
}

}  // namespace clsan::layer
