#pragma once

#include "layer/watching/equipment.h"

namespace clsan::layer {

// Keeps the sources of pending writes read-only. Writes from the same memory share one guard.
class SourceGuards {
 public:
  struct Guard {
    std::vector<Range> pages;
    std::unique_ptr<Equipment::Permit> permit;  // null once it is lifted
    RangeIndex<std::shared_ptr<Guard>>::Position position;
    std::size_t users = 0;
  };

  explicit SourceGuards(Equipment& equipment) : equipment_(equipment) {}

  // Null if the source cannot be guarded. Any other must be released.
  std::shared_ptr<Guard> acquire(const model::HostAccess& source, std::uintptr_t stack_pointer);
  void release(Guard& guard);

  bool empty() const { return guards_.empty(); }
  bool forbid_store(Range bytes) const;
  void lift(Range bytes);

 private:
  std::shared_ptr<Guard> make(const model::HostAccess& source, std::uintptr_t stack_pointer);
  void lift(Guard& guard);

  Equipment& equipment_;
  RangeIndex<std::shared_ptr<Guard>> guards_;
};

}  // namespace clsan::layer
