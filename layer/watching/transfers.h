#pragma once

#include <boost/container/small_vector.hpp>

#include "base/range_index.h"
#include "layer/watching/deliveries.h"

namespace clsan::layer {

// The host side of a read or write that the program has not waited for.
struct Transfer {
  explicit Transfer(const model::HostAccess& access) : access(access) {}
  bool fills() const { return likely(access.writes); }
  // Whether an early use of a read would have been seen.
  bool was_watched() const;

  const model::HostAccess& access;
  std::uintptr_t offset = 0;  // to the address that the driver was given
  std::vector<Guard> guards;
  Turns::Need steps;
  std::uint64_t gaps_before = 0;  // in the stepping, when it began to need some
  Frames::Handle frame;
  std::optional<RangeIndex<Transfer*>::Position> position;  // while anything watches it
  boost::container::small_vector<Footprint, 1> summed;
  std::optional<std::uint64_t> checksum;  // of `summed`
  bool watched = false;                   // by guards, or has no more need to be
};

// Chooses how each transfer is watched.
//
// Pages are closed where the driver fills another address, and read-only in the source of a write. What no page can
// cover is watched by stepping, for a read, or by a checksum, for a write.
class Transfers {
 public:
  Transfers(Resources& resources, Deliveries& deliveries) : resources_(resources), deliveries_(deliveries) {}

  // Gives a read a shadow, if nothing else has a use for its destination. Null if it gets none.
  DeliveryPtr give_shadow(Transfer& read, std::uintptr_t stack_pointer);
  void accepted(Transfer& transfer, bool may_guard, std::uintptr_t stack_pointer);
  // Reports a source that has changed since it was last summed.
  void check_source(Transfer& write, bool held_back, Findings& out);
  void unwatch(Transfer& transfer);

  // From now on a command may store there, so a changed source says nothing of the host.
  void may_change(Range bytes, Findings& out);
  void unwatch(Range bytes);

 private:
  void watch_read(Transfer& read, bool may_guard, std::uintptr_t stack_pointer);
  void watch_write(Transfer& write, bool may_guard, std::uintptr_t stack_pointer);

  Resources& resources_;
  Deliveries& deliveries_;
  RangeIndex<Transfer*> reads_;
  RangeIndex<Transfer*> writes_;
};

}  // namespace clsan::layer
