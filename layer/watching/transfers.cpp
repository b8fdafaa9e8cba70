#include "layer/watching/transfers.h"

#include "layer/driver/call.h"
#include "watch/areas.h"
#include "watch/checksum.h"
#include "watch/signals.h"
#include "watch/stepper.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kMostCopiedBytes = 64 << 20;

std::optional<std::uint64_t> checksum_of(const Transfer& write) {
  std::uint64_t sum = 0;
  for (const Footprint& part : write.summed) {
    // The driver's address is pinned, and so never closed.
    const auto next = watch::checksum(part.moved_to(part.start() + write.offset));
    if (!next) return std::nullopt;
    sum = sum * 31 + *next;
  }
  return sum;
}

}  // namespace

bool Transfer::was_watched() const { return watched || (steps && gaps_before == watch::gaps_but_for_sampling()); }

DeliveryPtr Transfers::give_shadow(Transfer& read, std::uintptr_t stack_pointer) {
  const Footprint& bytes = read.access.bytes;
  const Range bounds = bytes.bounds();
  watch::PageTable& table = resources_.table;
  if (bytes.row(0).size() < watch::page_size() || read.access.command->uncertain() || table.pins().may_touch(bounds) ||
      deliveries_.any_in(bounds) || resources_.model.host_storages.find(bounds)) {
    return nullptr;
  }
  table.apply();
  const Guardable found = resources_.guardable(bytes, read.access.block, stack_pointer);
  if (found.pages.empty() || !found.is_private || table.forbids(bounds, true)) return nullptr;
  const bool is_large = watch::Shadow::takes_address_space(bytes);
  if (is_large && !resources_.has_address_space_for(bounds.size())) {
    exceeded(Budget::address_space);
    return nullptr;
  }
  if (!(is_large && found.is_movable) && deliveries_.copied_bytes() + bytes.size() > kMostCopiedBytes) {
    exceeded(Budget::shadow_memory);
    return nullptr;
  }

  if (!resources_.may_add_guards(found.pages.size() + 1)) return nullptr;
  found.touch_areas();
  std::shared_ptr shadow = watch::Shadow::make(table, bytes, found.is_movable ? found.pages[0] : Range{});
  if (!shadow) return nullptr;
  read.offset = shadow->offset();
  read.watched = true;
  std::vector<Guard> guards;
  guards.reserve(found.pages.size());
  for (const Range pages : found.pages) guards.push_back(table.guard(pages, Protection::none));
  return deliveries_.add(*read.access.command, std::move(shadow), std::move(guards));
}

void Transfers::accepted(Transfer& transfer, bool may_guard, std::uintptr_t stack_pointer) {
  const model::HostAccess& access = transfer.access;
  // An overflow is reported by now, and what lies past the block is someone else's.
  if (!access.block.empty() && !access.block.contains(access.bytes.bounds())) return;
  transfer.frame = resources_.frames.follow(access.bytes.bounds());
  if (transfer.fills()) {
    watch_read(transfer, may_guard, stack_pointer);
  } else {
    watch_write(transfer, may_guard, stack_pointer);
  }
}

void Transfers::watch_read(Transfer& read, bool may_guard, std::uintptr_t stack_pointer) {
  const Footprint& bytes = read.access.bytes;
  const Range bounds = bytes.bounds();
  // With an offset and no shadow of its own, it lies in a view that shares the driver's pages.
  if (may_guard && read.offset != 0 && !read.watched) {
    read.guards = resources_.guard(resources_.guardable(bytes, {}, stack_pointer).pages, Protection::none);
    read.watched = !read.guards.empty();
  }
  resources_.table.apply();
  const auto is_guarded = [&](std::uintptr_t address) {
    return resources_.table.forbids(Range::of(address, 1), false);
  };
  const bool wholly_guarded =
      read.watched && bytes.contiguous() && is_guarded(bounds.begin) && is_guarded(bounds.end - 1);

  if (!wholly_guarded) {
    read.steps = resources_.turns.need();
    read.gaps_before = watch::gaps_but_for_sampling();
  }
  if (read.steps || !read.guards.empty()) read.position = reads_.insert(bounds, &read);
}

void Transfers::watch_write(Transfer& write, bool may_guard, std::uintptr_t stack_pointer) {
  const Footprint& bytes = write.access.bytes;
  const Range bounds = bytes.bounds();
  // A store before the user event is set is only doubtful, and must not meet a guard.
  if (may_guard && !write.access.command->gated()) {
    resources_.table.apply();
    const Guardable found = resources_.guardable(bytes, write.access.block, stack_pointer);
    found.touch_areas();
    write.guards = resources_.guard(found.pages, Protection::read_only);
  }

  const model::MapPtr map = resources_.model.views.find(bounds);
  if (resources_.table.pins().may_store(bounds + write.offset) || deliveries_.any_in(bounds) ||
      (map && !map->ready())) {
    // A command may yet change these bytes.
    exceeded(Budget::write_source);
  } else if (!write.guards.empty() && bytes.contiguous()) {
    const Range pages = write.guards[0].range();
    for (const Range edge : {Range{bounds.begin, pages.begin}, Range{pages.end, bounds.end}}) {
      if (!edge.empty()) write.summed.emplace_back(edge);
    }
  } else {
    write.summed.push_back(watch::sample_of(bytes));
    if (write.summed[0] != bytes) exceeded(Budget::write_source);
  }
  if (!write.summed.empty()) {
    watch::hold_fault_signals();
    write.checksum = checksum_of(write);
  }
  if (write.checksum || !write.guards.empty()) write.position = writes_.insert(bounds, &write);
}

void Transfers::check_source(Transfer& write, bool held_back, Findings& out) {
  if (!write.checksum) return;
  const std::optional<std::uint64_t> before = std::exchange(write.checksum, checksum_of(write));
  if (!write.checksum || write.checksum == before) return;
  // A command can change shared memory through another address. Of a view, clsan knows both.
  if (write.offset == 0 && !watch::is_private(write.access.bytes.bounds())) return exceeded(Budget::write_source);
  rules::report_changed_source(*write.access.command, held_back, known_origin(), out);
}

void Transfers::unwatch(Transfer& transfer) {
  transfer.guards.clear();
  transfer.steps = nullptr;
  transfer.checksum.reset();
  const auto position = std::exchange(transfer.position, std::nullopt);
  if (!position) return;
  (transfer.fills() ? reads_ : writes_).erase(*position);
}

void Transfers::may_change(Range bytes, Findings& out) {
  while (Transfer* write = writes_.find(bytes)) {
    check_source(*write, write->access.command->gated(), out);
    unwatch(*write);
  }
}

void Transfers::unwatch(Range bytes) {
  const auto overlaps = [&](const Transfer* transfer) { return transfer->access.bytes.overlaps(bytes); };
  while (Transfer* write = writes_.find(bytes, overlaps)) unwatch(*write);
  while (Transfer* read = reads_.find(bytes, overlaps)) {
    read->watched = true;
    unwatch(*read);
  }
}

}  // namespace clsan::layer
