// The program's memory and the object that it backs, when only one of them is current.
#include "model/host_copy.h"
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kStaleRead{"host-ptr-stale-read", Severity::error,
                          "map the object, or read it in place, before looking at host_ptr."};
constexpr Rule kUnmappedWrite{"host-ptr-unmapped-write", Severity::warning,
                              "change host_ptr inside a map for writing, or follow the change with an in-place write."};
constexpr Rule kHostPtrRace{"host-ptr-race", Severity::error, "wait for the command, then map the object."};
constexpr Rule kCopiedSourceChanged{"copied-source-changed", Severity::note,
                                    "CL_MEM_COPY_HOST_PTR copies once: write or map the object to update it."};

// A map or unmap only passes on what the host has, and a gated command has not begun.
bool races_with_host(const Access& access, bool store) {
  const Command& command = *access.command;
  if (command.gated() || command.kind == Command::Kind::map || command.kind == Command::Kind::migration) return false;
  if (command.kind == Command::Kind::unmap) return store && likely(access.writes);
  return store || (likely(access.writes) && !command.in_place);
}

void report_stale(const Storage& storage, const model::HostCopy::Stale& stale, const Origin& origin,
                  const std::string& what, Findings& out) {
  out.add(kStaleRead, origin, "{} the memory behind {}, which a command {} with no map since", what, storage.name,
          stale.certain ? "wrote" : "may have written")
      .related("written by", stale.writer->origin)
      .created(storage)
      .missing("a map or in-place read after the command")
      .certain_if(stale.certain);
}

void check_storage(const Storage& storage, const Touch& touch, Findings& out) {
  const Range bytes = (touch.bytes & storage.host_range()) - storage.host;
  const auto covers = [&](const MapPtr& map) { return map->open_to_host() && map->bytes.overlaps(bytes); };
  if (storage.maps.find(bytes, covers)) return;

  const bool store = touch.kind == Touch::Kind::store;
  const auto races = [&](const Access& access) {
    return races_with_host(access, store) && access.bytes.overlaps(bytes);
  };
  const auto report_race = [&](const std::string& use, const Command& user, bool certain) {
    out.add(kHostPtrRace, touch.origin, "{} byte {} of the memory behind {} {}", action(touch), bytes.begin,
            storage.name, use)
        .related("used by", user.origin)
        .created(storage)
        .missing_wait_for(user)
        .certain_if(certain);
  };
  if (const Access* user = storage.log.find(bytes, races))
    return report_race("while " + action(*user), *user->command, user->exact);

  const auto stale = touch.kind == Touch::Kind::load ? storage.host_copy->stale_in(bytes) : std::nullopt;
  if (!stale) return;
  // Whether another thread has waited for the writer by the time that a callback runs is up to the driver.
  if (touch.callback && stale->writer->origin.step > touch.callback->step)
    return report_race("in a callback that a later command has overtaken", *stale->writer, stale->certain);
  report_stale(storage, *stale, touch.origin, fmt::format("{} byte {} of", action(touch), bytes.begin), out);
}

}  // namespace

void check_host_ptr_touch(const Touch& touch, const Model& model, Findings& out) {
  model.host_storages.for_each(touch.bytes, [&](const model::StoragePtr& storage) {
    if (storage->host_copy && storage->live_objects > 0) check_storage(*storage, touch, out);
  });
}

void check_host_ptr_contents(const Command& command, const Model& model, Findings& out) {
  if (command.in_place) return;
  for (const HostAccess& source : command.host) {
    if (likely(source.writes)) continue;
    model.host_storages.for_each(source.bytes.row(0), [&](const model::StoragePtr& storage) {
      if (!storage->host_copy || storage->live_objects == 0) return;
      if (const auto stale =
              storage->host_copy->stale_in((source.bytes.row(0) & storage->host_range()) - storage->host)) {
        report_stale(*storage, *stale, command.origin, fmt::format("{} loads from", command.origin.call), out);
      }
    });
  }

  if (command.maps_or_unmaps()) return;
  for (const Access& access : command.accesses) {
    const Storage& storage = *access.object->storage;
    const auto* change =
        storage.host_copy && likely(access.reads) ? storage.host_copy->unpublished_in(access.bytes) : nullptr;
    if (!change || change->by_transfer) continue;
    Verdict& verdict = out.add(kUnmappedWrite, command.origin,
                               "{}, whose memory the host changed outside a map for writing", action(access));
    if (change->located) verdict.related("changed by", change->origin);
    verdict.created(storage);
  }
}

void check_writer_overtakes_callback(const Command& command, const Model&, Findings& out) {
  if (command.maps_or_unmaps()) return;
  for (const Access& access : command.accesses) {
    for (const model::CallbackReader& reader : access.object->storage->callback_readers) {
      if (!likely(access.writes) || !reader.read->pending() || !access.bytes.overlaps(reader.bytes)) continue;
      // A user event that the read does not wait for may be the one that the callback sets.
      if (model::Order::has_own_gate(command, *reader.read)) continue;
      out.add(kHostPtrRace, command.origin, "{} and is not held back until the callback of an in-place read has ended",
              action(access))
          .related("read in place by", reader.read->origin)
          .related("callback set by", reader.registered)
          .missing("a user event that the callback sets and this command waits for")
          .at_most(Severity::warning);
    }
  }
}

void report_changed_storage(const Access& user, const Origin& noticed, Findings& out) {
  const Storage& storage = *user.object->storage;
  Verdict& verdict = out.add(kHostPtrRace, user.command->origin,
                             "{}, whose memory the host changed before it had waited for the command", action(user));
  if (noticed.stack != 0) verdict.related("changed before", noticed);
  verdict.created(storage).missing_wait_for(*user.command).certain_if(user.exact);
}

void check_copied_source(const Storage& storage, const Origin& launch, Findings& out) {
  constexpr unsigned kTellingChanges = 2;
  if (storage.copied_source->changes != kTellingChanges) return;
  out.add(kCopiedSourceChanged, storage.created,
          "the memory that {} was copied from keeps changing between launches, and the object is never updated",
          storage.name)
      .related("used by", launch);
}

}  // namespace clsan::rules
