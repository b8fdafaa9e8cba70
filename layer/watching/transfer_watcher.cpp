#include "layer/watching/transfer_watcher.h"

#include <cstring>

#include "watch/checksum.h"
#include "watch/signals.h"

namespace clsan::layer {
namespace {

using model::Command;

constexpr std::size_t kLargestSummed = 256 << 10;
constexpr std::size_t kLargestStaged = 256 << 10;
constexpr std::size_t kMostStaged = 8 << 20;

template <class Parts>
std::optional<std::uint64_t> checksum_of(const Parts& parts) {
  std::uint64_t sum = 0;
  for (const Footprint& part : parts) {
    const auto next = watch::checksum(part);
    if (!next) return std::nullopt;
    sum = sum * 31 + *next;
  }
  return sum;
}

}  // namespace

template <class Visit>
void TransferWatcher::for_each_of(const Command& command, Visit visit) {
  for (const model::HostAccess& access : command.host) {
    if (access.watch) visit(*transfer_of(access));
  }
}

bool TransferWatcher::driver_has_address(const Footprint& bytes) const {
  const auto holds = [&](const model::Access& other) {
    const Transfer* transfer = transfer_of(static_cast<const model::HostAccess&>(other));
    return other.bytes.overlaps(bytes) && !(transfer && transfer->staged);
  };
  return equipment_.model.host_accesses.find(bytes.bounds(), holds, SIZE_MAX) != nullptr;
}

// Uploading an array and downloading the result into it is common. If the driver writes from a copy, the read can
// be guarded from its start.
void TransferWatcher::stage(Transfer& write) {
  const Footprint& bytes = write.access.bytes;
  const Command& command = write.command;
  if (!bytes.contiguous() || bytes.size() > kLargestStaged || watch::pages_inside(bytes.bounds()).empty() ||
      staged_bytes_ + bytes.size() > kMostStaged || command.host.size() != 1 || command.will_be_gated() ||
      command.uncertain() || equipment_.model.pending_host_code > 0) {
    return;
  }
  std::unique_ptr<char[]> copy(new char[bytes.size()]);
  watch::hold_fault_signals();
  if (!watch::survive_faults([&] { std::memcpy(copy.get(), watch::pointer(bytes.start()), bytes.size()); })) return;
  write.staged = std::move(copy);
  staged_bytes_ += bytes.size();
}

std::uintptr_t TransferWatcher::starting(model::HostAccess& access, Memory memory, std::uintptr_t stack_pointer,
                                         std::vector<model::CommandPtr>& must_land, Findings& out) {
  const Command& command = *access.command;
  const bool watched = !command.blocking && equipment_.enabled();
  if (!watched && routes_.empty() && source_guards_.empty() && summed_writes_.empty()) return 0;
  access.watch = std::make_shared<Transfer>(access, memory);
  Transfer& transfer = *transfer_of(access);
  const Range bounds = access.bytes.bounds();
  if (transfer.fills()) {
    // From here on, the driver itself changes those sources.
    while (Transfer* write = summed_writes_.find(
               bounds, [&](Transfer* other) { return other->access.bytes.overlaps(access.bytes); })) {
      verify(*write, write->command.gated(), command.origin, out);
      unwatch(*write);
    }
    source_guards_.lift(bounds);
  }
  routes_.follow_or_open(transfer.traveller, must_land);
  if (watched && memory == Memory::plain && !transfer.traveller.on_route() &&
      access.bytes.row(0).size() >= watch::kPageSize && !driver_has_address(access.bytes)) {
    transfer.fills() ? routes_.make(transfer.traveller, stack_pointer) : stage(transfer);
  }
  if (transfer.staged) return address_of(transfer.staged.get()) - bounds.begin;
  return transfer.traveller.offset_for_driver();
}

bool TransferWatcher::takes_detour(const Command& command) {
  bool any = false;
  for_each_of(command, [&](const Transfer& transfer) { any |= transfer.fills() && transfer.traveller.on_route(); });
  return any;
}

void TransferWatcher::accepted(const Command& command, std::uintptr_t stack_pointer,
                               const std::function<bool(Range, bool)>& guarded) {
  for_each_of(command, [&](Transfer& transfer) {
    routes_.accepted(transfer.traveller);
    const Range block = transfer.access.block;
    const bool overflows = !block.empty() && !block.contains(transfer.access.bytes.bounds());
    if (command.blocking || overflows || !equipment_.enabled()) return;
    transfer.frame = equipment_.follow_frame(transfer.access.bytes.bounds());
    if (transfer.fills()) {
      watch_read(transfer, guarded);
    } else {
      watch_write(transfer, stack_pointer, guarded);
    }
  });
}

void TransferWatcher::watch_read(Transfer& read, const std::function<bool(Range, bool)>& guarded) {
  const Footprint& bytes = read.access.bytes;
  const auto covered = [&](Range byte) { return guarded(byte, false); };
  const Range bounds = bytes.bounds();
  read.watched = bytes.contiguous() && covered(Range::of(bounds.begin, 1)) && covered(Range::of(bounds.end - 1, 1));
  if (read.watched) return;

  // An earlier read of the same bytes hands its watchpoints on: they are judged by address.
  const auto same = [&](Transfer* other) { return other->access.bytes == bytes; };
  bool inherited = false;
  if (Transfer* earlier = watched_reads_.find(bounds, same, model::AccessLog::kSearchLimit)) {
    inherited = equipment_.watchpoints.hand_over(earlier, &read);
    unwatch(*earlier);
  }
  read.watched = read.traveller.on_route();
  if (!inherited && !equipment_.grants_watchpoints(read.command.origin.stack)) return;
  const bool has_watchpoints = equipment_.watch_words(&read, bytes, covered);
  read.position = watched_reads_.insert(bounds, &read);
  const bool single_word = bytes.size() <= arch::kWatchpointWidth && bounds.begin % bytes.size() == 0;
  read.watched |= has_watchpoints && single_word;
  if (!has_watchpoints) {
    equipment_.count(Unwatched::read_without_watchpoints);
  } else if (!single_word) {
    equipment_.count(Unwatched::read_in_part);
  }
}

void TransferWatcher::watch_write(Transfer& write, std::uintptr_t stack_pointer,
                                  const std::function<bool(Range, bool)>& guarded) {
  const Footprint& bytes = write.access.bytes;
  const Range bounds = bytes.bounds();

  // Commands may change these bytes themselves.
  if (write.memory == Memory::storage || write.traveller.on_route()) return;
  if (equipment_.model.host_accesses.find_writer(bounds,
                                                 [&](const auto& other) { return other.bytes.overlaps(bytes); }))
    return;
  if (const model::MapPtr map = equipment_.model.views.find(bounds); map && !map->ready()) return;
  if (write.memory == Memory::plain) write.guard = source_guards_.acquire(write.access, stack_pointer);

  const Range inner = watch::pages_inside(bounds);
  const auto covered = [&](std::uintptr_t address) { return guarded(Range::of(address, 1), true); };
  if (bytes.contiguous() && !inner.empty() && covered(inner.begin) && covered(inner.end - 1)) {
    if (!covered(bounds.begin)) write.summed.emplace_back(Range{bounds.begin, inner.begin});
    if (!covered(bounds.end - 1)) write.summed.emplace_back(Range{inner.end, bounds.end});
  } else if (bytes.size() <= kLargestSummed) {
    write.summed.push_back(bytes);
  } else {
    write.summed.emplace_back(bytes.row(0) & Range::of(bytes.start(), watch::kPageSize));
    equipment_.count(Unwatched::write_source);
  }
  if (write.summed.empty()) return;
  watch::hold_fault_signals();
  write.checksum = checksum_of(write.summed);
  if (write.checksum) write.position = summed_writes_.insert(bounds, &write);
}

void TransferWatcher::verify(Transfer& write, bool held_back, const model::Origin& noticed, Findings& out) {
  if (!write.position || write.fills()) return;
  const auto now = checksum_of(write.summed);
  if (now && now != write.checksum) rules::report_changed_source(write.command, held_back, noticed, out);
  write.checksum = now;
}

void TransferWatcher::unwatch(Transfer& transfer) {
  const auto position = std::exchange(transfer.position, std::nullopt);
  if (!position) return;
  (transfer.fills() ? watched_reads_ : summed_writes_).erase(*position);
  if (transfer.fills()) equipment_.watchpoints.unwatch(&transfer);
}

void TransferWatcher::ended(Command& command, const model::Origin& noticed, Findings& out) {
  for_each_of(command, [&](Transfer& transfer) {
    verify(transfer, command.gated(), noticed, out);
    unwatch(transfer);

    if (transfer.staged) staged_bytes_ -= transfer.access.bytes.size();
    if (transfer.guard) source_guards_.release(*transfer.guard);
    routes_.ended(transfer.traveller);
  });
  for (model::HostAccess& access : command.host) access.watch = nullptr;
}

// A thread that sleeps with watchpoints set pays for them again at each switch.
void TransferWatcher::waiting_for(const model::Nodes& awaited) {
  const auto release_if_awaited = [&](const Transfer* read) {
    const auto follows_it = [&](const model::NodePtr& node) {
      return model::Order::happens_before(read->command, *node);
    };
    if (std::ranges::any_of(awaited, follows_it)) equipment_.watchpoints.unwatch(read);
  };
  if (awaited.size() <= arch::kWatchpoints)
    watched_reads_.for_each({0, UINTPTR_MAX}, release_if_awaited, arch::kWatchpoints);
}

void TransferWatcher::land(const Command& command) {
  for_each_of(command, [&](Transfer& transfer) { routes_.land(transfer.traveller); });
}

void TransferWatcher::freed_to_run(const Command& command, const model::Origin& noticed, Findings& out) {
  for_each_of(command, [&](Transfer& transfer) { verify(transfer, true, noticed, out); });
}

void TransferWatcher::exiting(Findings& out) {
  for (const model::NodePtr& node : equipment_.model.order.pending()) {
    if (node->gated() || node->uncertain()) continue;
    for_each_of(model::as_command(node), [&](const Transfer& read) {
      if (read.fills() && !read.watched && read.access.logged) rules::report_never_awaited(read.command, out);
    });
  }
}

bool TransferWatcher::forbids(Range bytes, bool store) const {
  return routes_.forbids(bytes) || (store && source_guards_.forbid_store(bytes));
}

void TransferWatcher::open(Range bytes, bool gone) {
  routes_.open(bytes, gone);
  source_guards_.lift(bytes);
  const auto overlaps = [&](Transfer* transfer) { return transfer->access.bytes.overlaps(bytes); };
  while (Transfer* write = summed_writes_.find(bytes, overlaps)) unwatch(*write);
  while (Transfer* read = watched_reads_.find(bytes, overlaps)) {
    read->watched = true;
    unwatch(*read);
  }
}

void TransferWatcher::let_go(const Command& command) {
  for_each_of(command, [&](Transfer& transfer) { open(transfer.access.bytes.bounds()); });
}

}  // namespace clsan::layer
