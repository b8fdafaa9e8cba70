// Uses of bytes that nothing has written.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kUninitializedRead{"uninitialized-read", Severity::warning,
                                  "write or fill the object first: new objects are not zeroed on every driver."};
constexpr Rule kPartlyUnwritten{"partly-unwritten-download", Severity::note,
                                "harmless unless the host uses those bytes: they hold anything on another driver."};

bool is_download(const Command& command) {
  if (command.kind == Command::Kind::map) return command.map && !command.map->writable;
  return command.kind == Command::Kind::transfer;
}

// In a command buffer, one of very many parts may write what another reads.
class OwnWrites {
 public:
  explicit OwnWrites(const Command& command) {
    for (const Access& access : command.accesses) {
      if (access.writes != Certainty::no)
        by_storage_[access.object->storage.get()].insert(access.bytes.bounds(), &access);
    }
  }

  bool overlap(const Access& access) {
    const auto shares_a_byte = [&](const Access* other) { return other->bytes.overlaps(access.bytes); };
    return by_storage_[access.object->storage.get()].find(access.bytes.bounds(), shares_a_byte) != nullptr;
  }

 private:
  std::map<const Storage*, RangeIndex<const Access*>> by_storage_;
};

}  // namespace

Verdict& report_unwritten(const std::string& action, const Origin& origin, Findings& out) {
  return out.add(kUninitializedRead, origin, "{}, which nothing has written", action);
}

void check_unwritten(const Command& command, const Model&, Findings& out) {
  if (command.kind == Command::Kind::unmap || command.gated() || command.uncertain()) return;
  std::optional<OwnWrites> own_writes;
  for (const Access& access : command.accesses) {
    // A twin judges each load itself, and knows which of them only move bytes.
    if (access.reads != Certainty::certain || access.observed || !(access.exact || access.object->image)) continue;
    const Storage& storage = *access.object->storage;
    const Range unwritten = storage.definedness.first_unwritten(access.bytes);
    if (unwritten.empty()) continue;
    if (!own_writes) own_writes.emplace(command);
    if (own_writes->overlap(access)) continue;
    if (command.kind != Command::Kind::map && storage.definedness.none_written(access.bytes)) {
      report_unwritten(action(access), command.origin, out).created(storage);
    } else if (is_download(command)) {
      const Range bytes = unwritten - access.object->extent.begin;
      out.add(kPartlyUnwritten, command.origin, "{}, and nothing has written its bytes {} to {}", action(access),
              bytes.begin, bytes.end)
          .created(*access.object);
    }
  }
}

}  // namespace clsan::rules
