// The part of Watcher that follows commands.
#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "layer/watching/watcher.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

using model::Certainty;
using model::Command;

constexpr std::size_t kFewGuards = 32;
constexpr std::size_t kManyRecords = 1024;

bool uses_svm(const Command& command) {
  const auto is_svm = [](const model::Access& access) { return access.object->storage->is_svm(); };
  return command.uses_host_storage && std::ranges::any_of(command.accesses, is_svm);
}

// Where SVM can be guarded it has one copy, so there is nothing for a map or unmap to move.
bool reaches_host_memory(const Command& command, const model::Storage& storage) {
  return storage.host != 0 && !(storage.is_svm() && command.maps_or_unmaps());
}

bool may_change_host_memory(const Command& command, const model::Access& access) {
  if (command.kind != Command::Kind::unmap) return command.kind == Command::Kind::map || access.writes != Certainty::no;
  // rusticl 22.3 maps an image away from its host pointer, and copies the stores there at the unmap.
  return command.map && command.map->writable &&
         !access.object->storage->host_range().contains(command.map->host.start());
}

// A kernel may cast const away, and a driver may refresh memory of its own for a map or a migration.
bool may_change_storage(const Command& command, const model::Access& access) {
  const bool does_as_declared = command.kind == Command::Kind::transfer || command.kind == Command::Kind::other;
  return !does_as_declared || access.writes != Certainty::no;
}

// Where its heap block is a matrix that it crosses to the last row, the rest of that row is like the gaps in the
// others.
Range with_later_columns(const model::HostAccess& access) {
  const Range bounds = access.bytes.bounds();
  const std::size_t pitch = access.bytes.period();
  const bool ends_in_last_row = access.block.contains(bounds) && access.block.end - bounds.end < pitch;
  return {bounds.begin, ends_in_last_row && access.block.size() % pitch == 0 ? access.block.end : bounds.end};
}

void leave_changes_uncounted(const Command& command) {
  for (const model::Access& access : command.accesses)
    access.object->storage->has_uncounted_changes |= may_change_storage(command, access);
}

bool is_only_for_stepping(const Footprint& bytes) {
  return watch::pages_inside(bytes.row(0)).empty() || watch::own_stack().overlaps(bytes.bounds());
}

}  // namespace

template <class Visit>
void Watcher::for_each_transfer(const Command& command, Visit visit) {
  Record* record = record_of(command);
  if (!record) return;
  for (const std::unique_ptr<Transfer>& transfer : record->transfers) {
    if (transfer) visit(*transfer);
  }
}

Watcher::Record& Watcher::record_for(Command& command) {
  if (!command.watch) {
    command.watch = std::make_shared<Record>();
    ++records_;
  }
  return *record_of(command);
}

void Watcher::may_change(Range bytes, Findings& out) {
  transfers_.may_change(bytes, out);
  storages_.may_change(bytes);
}

// The one way for the driver to get an address of the program's.
void Watcher::give_to_driver(Command& command, const Footprint& bytes, Protection need, Forwarding& forwarding) {
  record_for(command).pins.push_back(table_.pin(bytes.bounds(), need));
  deliver_before(command, bytes, forwarding);
}

void Watcher::deliver_before(Command& command, const Footprint& bytes, Forwarding& forwarding) {
  deliveries_.expose(bytes.bounds());
  deliveries_.needed_by(command, bytes, forwarding.deliver_first);
}

// A record costs as much as the rest of a command. So unsampled transfers in the same pages share theirs, if they
// overlap or very many are pending. It pins them, and what lies between them, until the last has ended.
bool Watcher::shares_record(Command& command) {
  if (command.watch || command.host.size() != 1) return false;
  const model::HostAccess& access = command.host[0];
  const Range bounds = access.bytes.bounds();
  const Range pages = watch::pages_around(bounds);
  if (model_.host_storages.find(pages)) return false;

  const bool fills = likely(access.writes);
  std::shared_ptr<Record> record = shared_records_.at(fills).lock();
  if (!record || record->pages != pages || (records_ < kManyRecords && !record->pins[0].range().overlaps(bounds))) {
    record = std::make_shared<Record>();
    record->pages = pages;
    record->pins.emplace_back();
    record->filtered[0].emplace(program_memory, pages);
    shared_records_.at(fills) = record;
  }
  if (Pin& pin = record->pins[0]; !pin.range().contains(bounds)) {
    const Range wanted = pin ? pin.range() | (with_later_columns(access) & pages) : bounds;
    pin = table_.pin(wanted, watch::needed_for(fills));
  }
  if (fills && is_only_for_stepping(access.bytes)) record->steps = resources_.turns.need();
  command.watch = std::move(record);
  ++records_;
  return true;
}

void Watcher::start_host_side(Command& command, std::size_t index, bool is_sampled, std::uintptr_t stack_pointer,
                              Forwarding& forwarding, Findings& out) {
  const model::HostAccess& access = command.host[index];
  const Range bounds = access.bytes.bounds();
  const bool fills = likely(access.writes);
  if (fills) may_change(bounds, out);
  if (!out.empty()) maps_.misused(bounds);

  std::uintptr_t offset = maps_.offset_for_transfer(bounds);
  if (!command.blocking && fills) note_read_into(access.block);
  if (!is_sampled && offset == 0 && shares_record(command)) return deliver_before(command, access.bytes, forwarding);
  Record& record = record_for(command);
  if (!command.blocking && enabled()) record.filtered.at(index).emplace(program_memory, bounds);
  if (!is_sampled) {
    // Stepping has a sampling of its own, and two would not fall together.
    if (fills && is_only_for_stepping(access.bytes)) record.steps = resources_.turns.need();
  } else if (!command.blocking && enabled()) {
    Transfer& transfer = *(record.transfers.at(index) = std::make_unique<Transfer>(access));
    transfer.offset = offset;
    if (fills && offset == 0) record.delivery = transfers_.give_shadow(transfer, stack_pointer);
    if (fills && record.delivery) record.shadow = record.delivery->shadow;
    offset = transfer.offset;
  }
  forwarding.offsets.at(index) = offset;
  if (offset == 0) return give_to_driver(command, access.bytes, watch::needed_for(fills), forwarding);
  record.pins.push_back(table_.pin(bounds + offset, watch::needed_for(fills)));
}

void Watcher::starting(Command& command, std::uintptr_t stack_pointer, Forwarding& forwarding, Findings& out) {
  if (!resources_.options.watch_host) return;
  for (const model::Access& access : command.accesses)
    access.object->storage->changes_begun += may_change_storage(command, access);
  maps_.command_starting(command);
  if (command.involves_host()) start_on_host(command, stack_pointer, forwarding, out);
  if (command.kind == Command::Kind::kernel) copied_sources_.check(command, out);
}

void Watcher::start_on_host(Command& command, std::uintptr_t stack_pointer, Forwarding& forwarding, Findings& out) {
  // A blocking write may return as soon as its source is copied, and then proves nothing of earlier commands.
  if (command.blocking && command.host.size() == 1 && !likely(command.host[0].writes)) {
    forwarding.must_end_in_call = records_ > 0 || command.uses_host_storage;
    forwarding.wants_event = forwarding.must_end_in_call || maps_.has_supplied();
  }

  for (const model::Access& access : command.accesses) {
    const model::Storage& storage = *access.object->storage;
    storages_.command_starting(command, access, out);
    if (!reaches_host_memory(command, storage)) continue;
    if (may_change_host_memory(command, access)) may_change(storage.host_range(), out);
    // A driver that keeps a copy may bring all of it back, whatever the command does.
    give_to_driver(command, storage.host_range(), Protection::open, forwarding);
  }
  svm_commands_ += uses_svm(command);
  if (!deliveries_.empty() && command.may_signal_host())
    deliveries_.needed_by(command, kEverywhere, forwarding.deliver_first);

  for (const Range bytes : command.undescribed) {
    exceeded(bytes == kEverywhere ? Budget::any_memory : Budget::unknown_layout);
    may_change(bytes, out);
    give_to_driver(command, bytes, Protection::open, forwarding);
  }
  const bool may_get_view =
      command.map && command.kind == Command::Kind::map && command.map->object->storage->host == 0;
  const bool has_choice = enabled() && (may_get_view || (!command.blocking && !command.host.empty()));
  const bool is_sampled =
      !has_choice ||
      resources_.samples(command.origin.stack, (may_get_view ? command.map->bytes : command.host[0].bytes).size());
  if (may_get_view && !is_sampled) record_for(command).maps_in_place = true;
  for (std::size_t index = 0; index < command.host.size(); ++index)
    start_host_side(command, index, is_sampled, stack_pointer, forwarding, out);

  if (command.map && command.kind == Command::Kind::unmap) {
    if (!command.map->view.empty()) transfers_.may_change(command.map->view, out);
    const auto [offset, must_be_held] = maps_.unmapping(command, forwarding.deliver_first, out);
    forwarding.offsets[0] = offset;
    forwarding.passes_back_at_its_place = must_be_held;
    if (must_be_held) record_for(command);
  }
  if (command.map) command.map->watched = true;
  const Record* record = record_of(command);
  forwarding.wants_event |=
      !command.blocking && enabled() && is_sampled && (may_get_view || (record && record->delivery));
}

void Watcher::refused(Command& command) {
  if (!resources_.options.watch_host) return;
  if (command.kind == Command::Kind::unmap) maps_.pass_back(command, false);
  Findings ignored;
  ended(command, false, ignored);
}

void Watcher::observed(const Command& command, std::size_t count) {
  if (!resources_.options.watch_host) return;
  for (const model::Access& access : std::span(command.accesses.data(), count)) {
    model::Storage& storage = *access.object->storage;
    storage.changes_begun += may_change_storage(command, access);
    storages_.access_added(access);
    if (storage.host != 0 && access.writes != Certainty::no) storages_.may_change(storage.host_range());
  }
}

void Watcher::mapped(Command& command, const Traits& traits) {
  model::Map& map = *command.map;
  if (!resources_.options.watch_host || map.object->storage->host != 0) return;
  if (const Record* record = record_of(command); record && record->maps_in_place)
    return maps_.mapped_in_place(map.host.bounds());
  // Holding an unmap takes the markers of OpenCL 1.2.
  if (!enabled() || command.uncertain() || !traits.has_argument_info) {
    exceeded(Budget::views);
    return maps_.mapped_in_place(map.host.bounds());
  }
  if (DeliveryPtr delivery = maps_.mapped(command)) record_for(command).delivery = std::move(delivery);
}

void Watcher::accepted(Command& command, PrivateEventPtr event, const Traits& traits, std::uintptr_t stack_pointer) {
  if (!resources_.options.watch_host || !command.involves_host()) return;
  if (event) {
    Record& record = record_for(command);
    record.event = std::move(event);
    if (record.delivery) deliveries_.accepted(record.delivery, record.event);
  }
  for (const model::Access& access : command.accesses) storages_.changed(*access.object->storage);
  for (const model::HostAccess& access : command.host) {
    model_.host_storages.for_each(access.bytes.bounds(), [&](const auto& storage) { storages_.changed(*storage); });
  }
  if (command.map && command.kind == Command::Kind::unmap && !command.gated()) unmap_has_begun(*command.map);
  if (!enabled()) return;
  for_each_transfer(command, [&](Transfer& transfer) {
    const bool may_guard = traits.tolerates_guards || !model_.host_storages.find(transfer.access.bytes.bounds());
    transfers_.accepted(transfer, may_guard, stack_pointer);
  });
}

void Watcher::unmap_has_begun(const model::Map& map) {
  // The driver may free its own memory with the program's free().
  if (map.view.empty() && map.object->storage->host == 0) {
    transfers_.unwatch(map.host.bounds());
    model_.forget_host_accesses(map.host.bounds());
    model_.host_storages.for_each(map.host.bounds(), [](const model::StoragePtr& storage) {
      storage->log.forget_all({0, storage->size}, [](const model::Access&) { return true; });
    });
    maps_.unmapped_in_place(map.host.start());
  }
  maps_.advance(map);
  polled_.forget();
}

void Watcher::host_side_ended(Command& command) {
  // A blocking write's pin on its source is the last that it takes.
  if (Record* record = record_of(command); record && !record->pins.empty()) record->pins.pop_back();
}

void Watcher::ends_unseen(const Command& write) {
  leave_changes_uncounted(write);
  for (const model::NodePtr& node : model::Order::pending_ancestry(write.predecessors()))
    leave_changes_uncounted(model::as_command(node));
}

void Watcher::gate_opened(const std::vector<model::NodePtr>& nodes, Findings& out) {
  if (!resources_.options.watch_host) return;
  for (const model::NodePtr& node : nodes) {
    const Command& command = model::as_command(node);
    for_each_transfer(command, [&](Transfer& transfer) { transfers_.check_source(transfer, true, out); });
    for (const model::Access& access : command.accesses) {
      storages_.changed(*access.object->storage);
      if (command.kind == Command::Kind::svm_free) svm_ending(*access.object->storage);
    }
    if (command.map && command.kind == Command::Kind::unmap) unmap_has_begun(*command.map);
  }
}

void Watcher::ended(Command& command, bool ran, Findings& out) {
  if (Record* record = record_of(command)) {
    for_each_transfer(command, [&](Transfer& transfer) {
      transfers_.check_source(transfer, command.gated(), out);
      transfers_.unwatch(transfer);
    });
    if (record->delivery) deliveries_.make(*record->delivery, ran);
    if (record->event) spent_events_.push_back(std::move(record->event));
    // Opening and closing many guards for each such command would cost far more than the commands.
    if (command.reaches_any_memory() && table_.load() > kFewGuards) {
      if (!everywhere_) everywhere_ = table_.pin(kEverywhere, Protection::open);
      settles_until_unpinned_ = table_.load();
    }
    command.watch = nullptr;
    --records_;
  }
  svm_commands_ -= uses_svm(command);
  for (const model::Access& access : command.accesses)
    access.object->storage->changes_ended += may_change_storage(command, access);
  if (command.uses_host_storage) {
    for (const model::Access& access : command.accesses) storages_.command_ended(access, ran, out);
  }
  if (ran) maps_.command_ended(command);
}

void Watcher::completed(const std::vector<model::NodePtr>& nodes, Findings& out) {
  if (!resources_.options.watch_host || nodes.empty()) return;
  resources_.note_wait();
  // Lifted together, the guards of neighbours share a system call.
  if (!deliveries_.empty()) {
    for (const model::NodePtr& node : nodes) {
      if (const Record* record = record_of(model::as_command(node)); record && record->delivery)
        record->delivery->guards.clear();
    }
  }
  for (const model::NodePtr& node : nodes) ended(model::as_command(node), true, out);
  // Only now has every transfer that the unmaps follow left its view.
  if (maps_.empty()) return;
  for (const model::NodePtr& node : nodes) {
    if (const model::MapPtr& map = model::as_command(node).map) maps_.advance(*map);
  }
}

void Watcher::failed(const Command& command) {
  if (const Record* record = record_of(command); record && record->delivery) deliveries_.make(*record->delivery, false);
}

void Watcher::excused(const Command& command) {
  for_each_transfer(command, [&](Transfer& transfer) { transfers_.unwatch(transfer); });
  Record* record = record_of(command);
  if (record && command.watch.use_count() == 1) record->steps = nullptr;
  if (record && record->delivery && record->delivery->state == Delivery::State::due) {
    if (!command.gated()) deliveries_.expose_as_final(record->delivery->shadow->bytes().bounds());
    deliveries_.hurry(record->delivery);
  }
  for (const model::Access& access : command.accesses) storages_.changed(*access.object->storage);
  if (command.map) maps_.advance(*command.map);
}

bool Watcher::give_up_on(Command& command) {
  if (command.gated() || maps_.is_held(command)) return false;
  Record* record = record_of(command);
  if (record && record->delivery && record->delivery->state == Delivery::State::due) {
    deliveries_.hurry(record->delivery);
    return false;
  }
  leave_changes_uncounted(command);
  if (!record) return true;
  if (record->shadow && record->delivery->state == Delivery::State::dropped) kept_shadows_.push_back(record->shadow);
  has_kept_pins_ = true;
  for (Pin& pin : record->pins) pin.keep();
  return true;
}

PrivateEventPtr Watcher::event_of(const Command& command) {
  const Record* record = record_of(command);
  return record && record->delivery ? record->delivery->event : nullptr;
}

}  // namespace clsan::layer
