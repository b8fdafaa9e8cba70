#include "layer/watching/storage_watcher.h"

#include "model/host_copy.h"
#include "watch/checksum.h"
#include "watch/signals.h"

namespace clsan::layer {
namespace {

using model::Command;
using model::Storage;

// Making a twin copies the memory once.
constexpr std::size_t kLargestTwin = 256 << 20;
constexpr std::size_t kLargestSummed = 64 << 10;
constexpr std::size_t kMaxPlannedMaps = 256;

// SVM has one address for both sides, so there is nothing for a map or unmap to copy to it or from it.
bool visits_memory(const Command& command, const Storage& storage) {
  return !storage.is_svm() || !command.maps_or_unmaps();
}

bool has_open_map(const Storage& storage) {
  return storage.maps.find({0, storage.size}, [](const model::MapPtr& map) { return map->open_to_host(); }) != nullptr;
}

}  // namespace

StorageWatcher::Entry* StorageWatcher::entry_of(const Storage& storage) const {
  if (storage.host == 0) return nullptr;
  const auto found = entries_.find(&storage);
  return found == entries_.end() ? nullptr : found->second.get();
}

template <class Visit>
void StorageWatcher::for_each_entry(Range bytes, Visit visit) const {
  // A guard may also cover the padding after a block, on the block's last page.
  equipment_.model.host_storages.for_each(
      {watch::page_floor(bytes.begin), bytes.end}, [&](const model::StoragePtr& storage) {
        Entry* entry = entry_of(*storage);
        if (entry && (storage->host_range().overlaps(bytes) || (entry->guard && entry->guard->pages().overlaps(bytes))))
          visit(*entry);
      });
}

StorageWatcher::Backing StorageWatcher::back(Range bytes, std::optional<std::uint32_t> site,
                                             std::uintptr_t stack_pointer, bool may_guard) {
  Backing backing;
  bool shared = false;
  for_each_entry(bytes, [&](Entry& other) {
    shared = true;
    // A buffer over SVM is one more view of it. Anything else makes two owners, and then neither can be guarded.
    other.abandoned |= !other.storage->is_svm();
    other.opened = true;
    lift(other);
  });
  if (shared || !may_guard || !equipment_.may_guard_legal_access()) return backing;

  backing.block = heap_block_at(bytes.begin);
  backing.pages = equipment_.guardable_pages(bytes, backing.block, stack_pointer);
  if (!site || backing.block.empty() || backing.pages.empty() || !backing.pages[0].contains(bytes)) return backing;

  const Range home = backing.pages[0];
  std::shared_ptr<Twin> twin = twins_.find(home);
  if (!twin && home.size() <= kLargestTwin) {
    backing.over_alias_limit = twins_by_site_[*site] >= equipment_.options.host_ptr_aliases;
    if (backing.over_alias_limit) return backing;
    auto pages = watch::SharedPages::twin_of(home);
    if (!pages) return backing;
    ++twins_by_site_[*site];
    twin.reset(new Twin{home, std::move(pages), {program_memory, home}});
    twin->position = twins_.insert(home, twin);
  }
  if (twin && twin->home.contains(home)) {
    backing.twin = twin->pages;
    backing.offset = twin->pages->range().begin - twin->home.begin;
  }
  return backing;
}

void StorageWatcher::created(const model::StoragePtr& storage, const Backing& backing) {
  Entry& entry = *(entries_[storage.get()] = std::make_unique<Entry>());
  entry.storage = storage;
  entry.filtered.emplace(program_memory, storage->host_range());
  entry.frame = equipment_.follow_frame(storage->host_range());
  entry.twinned = backing.twin != nullptr;
  entry.abandoned = !storage->overlaps.empty() || storage->kind > Storage::Kind::coarse_svm;
  if (!backing.pages.empty() && !entry.abandoned) entry.permit = equipment_.permit();
  if (entry.permit) {
    const Range pages = backing.pages[0];
    entry.guard.emplace(pages, Protection::open, entry.twinned ? pages.begin + backing.offset : 0, backing.twin);
  }
  if (storage->kind <= Storage::Kind::coarse_svm && !(entry.guard && entry.twinned)) {
    equipment_.count(!entry.guard               ? Unwatched::host_ptr
                     : backing.over_alias_limit ? Unwatched::host_ptr_alias_limit
                                                : Unwatched::host_ptr_while_in_use);
  }
  guard(entry);
}

void StorageWatcher::lift(Entry& entry) {
  if (entry.guard) entry.guard->apply(Protection::open);
  if (std::exchange(entry.watched_word, std::nullopt)) equipment_.watchpoints.unwatch(&entry);
}

void StorageWatcher::forget(const Storage& storage) {
  Entry* entry = entry_of(storage);
  if (!entry) return;
  lift(*entry);
  entry->abandoned = true;
  // Commands may still be using it, and a free before they end is wrong.
  if (entry->holds == 0 || storage.freed) entries_.erase(&storage);
}

void StorageWatcher::hold(const Command& command, const model::Access& access) {
  Entry* entry = entry_of(*access.object->storage);
  if (!entry) return;
  Storage& storage = *entry->storage;
  const bool hands_over = command.maps_or_unmaps();
  if (entry->checksum && likely(access.reads) && !hands_over) {
    const auto now = watch::checksum(storage.host_range());
    if (now != entry->checksum) storage.host_copy->changed_on_host({{0, storage.size}, {}, false});
    entry->checksum = now;
  }
  if (access.writes != model::Certainty::no || hands_over) entry->checksum.reset();
  entry->opened = false;
  if (!visits_memory(command, storage)) return;
  ++entry->holds;
  if (!entry->twinned && entry->guard) entry->guard->apply(Protection::open);
}

std::uintptr_t StorageWatcher::hold_host(const model::HostAccess& access, std::vector<model::StoragePtr>& held) {
  std::uintptr_t offset = 0;
  for_each_entry(access.bytes.bounds(), [&](Entry& entry) {
    ++entry.holds;
    entry.checksum.reset();
    held.push_back(entry.storage);
    if (entry.twinned && entry.storage->host_range().contains(access.bytes.bounds())) {
      offset = entry.storage->driver_offset;
      return;
    }
    // The driver uses the program's own address, so from now on this is guarded only between commands.
    entry.twinned = false;
    if (entry.guard) entry.guard->apply(Protection::open);
  });
  return offset;
}

void StorageWatcher::release(const Command& command, const model::Access& access) {
  const Storage& storage = *access.object->storage;
  visits_memory(command, storage) ? release(storage) : changed(storage);
}

void StorageWatcher::release(const Storage& storage) {
  Entry* entry = entry_of(storage);
  if (!entry || entry->holds == 0) return;
  if (--entry->holds == 0 && storage.live_objects == 0) return forget(storage);
  changed(storage);
}

void StorageWatcher::changed(const Storage& storage) {
  Entry* entry = entry_of(storage);
  if (entry && !std::exchange(entry->listed, true)) changed_.push_back(&storage);
}

void StorageWatcher::settle() {
  for (const Storage* storage : changed_) {
    const auto found = entries_.find(storage);
    if (found == entries_.end()) continue;
    found->second->listed = false;
    guard(*found->second);
  }
  changed_.clear();
}

watch::Plan StorageWatcher::plan_for(const Entry& entry) const {
  const Storage& storage = *entry.storage;
  const Range all{0, storage.size};
  watch::Plan plan(storage.host_range(), storage.is_svm() ? Protection::none : Protection::read_only);
  if (storage.host_copy) {
    storage.host_copy->for_each_stale([&](Range stale) { plan.set(stale + storage.host, Protection::none); });
  }

  // Where maps overlap, the one that allows most counts.
  std::vector<watch::Plan::Run> mapped;
  storage.maps.for_each(
      all,
      [&](const model::MapPtr& map) {
        if (!map->open_to_host()) return;
        const bool early = !map->ready() && !map->mapped->uncertain();
        mapped.push_back({map->host.bounds(), early           ? Protection::none
                                              : map->writable ? Protection::open
                                                              : Protection::read_only});
      },
      kMaxPlannedMaps);
  if (mapped.size() >= kMaxPlannedMaps / 2) {
    plan.set(storage.host_range(), Protection::open);
    return plan;
  }
  std::ranges::sort(mapped, {}, &watch::Plan::Run::protection);
  for (const watch::Plan::Run& run : mapped) plan.set(run.range, run.protection);

  equipment_.restrict_to_transfers(plan, storage.host_range());
  return plan;
}

// One word, at the start of the first stretch that the host must not even load from.
void StorageWatcher::watch_unguarded(Entry& entry, const watch::Plan& plan) {
  std::optional<Range> wanted;
  // A watchpoint on memory that was freed unseen would blame its next owner.
  if (entry.frame || entry.storage->is_svm() || heap_hooks() == HeapHooks::complete) {
    const auto run = std::ranges::find(plan.runs(), Protection::none, &watch::Plan::Run::protection);
    if (run != plan.runs().end() && !(entry.guard && entry.guard->forbids(Range::of(run->range.begin, 1), false)))
      wanted = run->range;
  }
  if (wanted == entry.watched_word) return;
  equipment_.watchpoints.unwatch(&entry);
  entry.watched_word = wanted;
  if (wanted && !equipment_.watchpoints.problem() && equipment_.grants_watchpoints(entry.storage->created.stack) &&
      equipment_.arm()) {
    equipment_.watchpoints.watch(&entry, *wanted, wanted->begin, true, true);
  }
}

void StorageWatcher::guard(Entry& entry) {
  const Storage& storage = *entry.storage;
  if (entry.abandoned || entry.opened || !equipment_.enabled()) return lift(entry);
  const watch::Plan plan = plan_for(entry);
  if (entry.guard && (entry.twinned || entry.holds == 0) && equipment_.arm()) {
    // What the pages hold beyond the storage is padding, which allows nothing.
    watch::Plan paged(entry.guard->pages(), Protection::none);
    for (const watch::Plan::Run& run : plan.runs()) paged.set(run.range, run.protection);
    if (!entry.guard->apply(paged)) equipment_.count(Unwatched::kernel_refused);
  }
  watch_unguarded(entry, plan);

  const bool wholly_guarded = entry.guard && entry.guard->pages().contains(storage.host_range());
  if (!wholly_guarded && !entry.checksum && storage.host_copy && storage.size <= kLargestSummed && entry.holds == 0 &&
      !has_open_map(storage) && !(entry.guard && entry.guard->forbids(storage.host_range(), false))) {
    watch::hold_fault_signals();
    entry.checksum = watch::checksum(storage.host_range());
  }
}

bool StorageWatcher::forbids(Range bytes, bool store) const {
  bool forbidden = false;
  for_each_entry(bytes, [&](Entry& entry) { forbidden |= entry.guard && entry.guard->forbids(bytes, store); });
  return forbidden;
}

void StorageWatcher::open(Range bytes, bool for_good) {
  for_each_entry(bytes, [&](Entry& entry) {
    entry.opened = true;
    entry.abandoned |= for_good;
    entry.checksum.reset();
    lift(entry);
  });
}

void StorageWatcher::memory_ending(Range bytes, bool keep_contents) {
  std::vector<model::StoragePtr> ending;
  for_each_entry(bytes, [&](Entry& entry) { ending.push_back(entry.storage); });
  for (const model::StoragePtr& storage : ending) {
    lift(*entry_of(*storage));
    entries_.erase(storage.get());
  }
  dissolve_twins(bytes, keep_contents);
}

void StorageWatcher::dissolve_twins(Range bytes, bool keep_contents) {
  while (const std::shared_ptr<Twin> twin = twins_.find(bytes)) {
    twins_.erase(twin->position);
    if (keep_contents) {
      watch::make_private(twin->home, twin->pages->range().begin);
    } else {
      watch::map_fresh(twin->home, Protection::open);
    }
  }
}

}  // namespace clsan::layer
