#pragma once

#include <unordered_map>
#include <unordered_set>

#include "layer/watching/watcher.h"

namespace clsan::layer {

// Keeps every USM allocation of a kind pinned while a kernel may reach it indirectly, and leaves all other memory
// watched. SYCL asks for that with each launch, so a launch must not cost a step for each allocation: where there are
// many, their pins stay until enough launches have paid for taking them again. Needs the checker's lock.
class IndirectAccess {
 public:
  // For those that lie in the host's address space.
  void allocated(const model::StoragePtr& storage) { of(*storage).unpinned.insert(storage); }
  void freed(const model::StoragePtr& storage);

  // Before the watcher sees the command start. One that has started must end, even if the driver refuses it.
  void starting(model::Command& command, const model::Model& model, Watcher& watcher);
  void ended(const model::Command& command);

 private:
  struct Allocations {
    std::unordered_set<model::StoragePtr> unpinned;
    std::unordered_map<model::StoragePtr, Watcher::Loan> pinned;
    std::size_t launches = 0;  // pending
    std::size_t credit = 0;    // in pins
  };

  Allocations& of(const model::Storage& storage) { return kinds_[index_of(*storage.usm)]; }

  std::array<Allocations, model::kUsmKinds> kinds_;
};

}  // namespace clsan::layer
