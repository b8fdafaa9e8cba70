#include "layer/command/indirect_access.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kPinsPerLaunch = 8;

}  // namespace

void IndirectAccess::freed(const model::StoragePtr& storage) {
  of(*storage).unpinned.erase(storage);
  of(*storage).pinned.erase(storage);
}

void IndirectAccess::starting(model::Command& command, const model::Model& model, Watcher& watcher) {
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    if (!command.indirect[kind]) continue;
    Allocations& all = kinds_[kind];
    ++all.launches;
    all.credit += kPinsPerLaunch;
    for (const model::StoragePtr& storage : std::exchange(all.unpinned, {})) {
      if (storage->freed) continue;
      // A pin alone does not make the launch wait for the data of an earlier read.
      const Range bytes = storage->host_range();
      if (model.host_accesses.find(bytes, [](const model::HostAccess&) { return true; }) ||
          watcher.deliveries().any_in(bytes))
        command.undescribed.push_back(bytes);
      all.pinned.emplace(storage, watcher.lend(bytes, true));
    }
  }
}

void IndirectAccess::ended(const model::Command& command) {
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    Allocations& all = kinds_[kind];
    if (!command.indirect[kind] || --all.launches > 0 || all.credit < all.pinned.size()) continue;
    all.credit = 0;
    for (const auto& [storage, pin] : std::exchange(all.pinned, {})) all.unpinned.insert(storage);
  }
}

}  // namespace clsan::layer
