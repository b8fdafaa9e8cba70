#pragma once

#include <utility>
#include <vector>

#include "base/range_counts.h"
#include "watch/pages.h"
#include "watch/pins.h"

namespace clsan::watch {

class PageTable;

// An entry of the table, which lasts as long as this does.
class Claim {
 public:
  Claim() = default;
  Claim(Claim&& other) noexcept
      : table_(std::exchange(other.table_, nullptr)), range_(std::exchange(other.range_, {})), kind_(other.kind_) {}
  Claim& operator=(Claim&& other) noexcept;
  ~Claim();

  explicit operator bool() const { return table_ != nullptr; }
  Range range() const { return range_; }
  // The entry stays for good.
  void keep() { table_ = nullptr; }

 private:
  friend class PageTable;
  enum class Kind : std::uint8_t { load_pin, store_pin, read_only, closed, dead, reservation };

  PageTable* table_ = nullptr;
  Range range_;
  Kind kind_ = Kind::load_pin;
};

using Pin = Claim;
using Guard = Claim;
// Addresses that clsan owns. They start inaccessible, and stay so only where a guard says so at the next apply().
using Reservation = Claim;

// The only owner of page protection, and the only one to move or replace pages.
//
// A page allows what its pins need, and beyond that the least of what its guards permit. So no guard can stop the
// driver, whoever set it and whenever. Claims take effect at apply(). Calls must be serialised.
class PageTable {
 public:
  Pin pin(Range bytes, Protection need);
  // `pages` must be ones that are readable and writable by nature.
  Guard guard(Range pages, Protection permitted);
  // For addresses that no command can have a right to: a pin on kEverywhere leaves them closed.
  Guard guard_dead(Range pages);
  void apply();
  bool is_applied() const { return changed_.empty(); }

  const Pins& pins() const { return pins_; }
  // How many memory areas the guards and reservations may be costing, up to a small factor.
  std::size_t load() const { return read_only_.runs() + closed_.runs() + reservations_; }
  std::size_t reserved_bytes() const { return reserved_bytes_; }

  // These three tell what was last applied.
  bool forbids(Range bytes, bool store) const;
  bool restricts_all_of(Range pages) const;
  // The pages around `address` that have its protection, if that is not open.
  Range restricted_around(std::uintptr_t address) const { return restricted_.first_run_in(Range::of(address, 1)); }

  // Empty if the kernel has no room. A large one lies as `like` does within a page table, so that pages move fast.
  Reservation reserve(std::size_t size, std::uintptr_t like);
  // Gives the pages a memory area of their own, so that changing their protection need not split and merge any.
  static void keep_apart(Range pages);
  static void populate(Range pages);
  // Shared pages keep their contents, and come back as they are used.
  static void unpopulate(Range shared_pages);

  // These replace what is at the target, and leave it open until the next apply().
  bool alias(Range shared_pages, std::uintptr_t target);
  // Without copying. The source stays mapped, and empty.
  bool move(Range open_pages, std::uintptr_t target);
  bool map_fresh(Range pages);
  // Gives back the memory of reserved pages, and keeps their addresses.
  void discard(Range pages);

  // For self_check: the protection is what the claims ask for, and the kernel agrees.
  void verify_all() const;

 private:
  friend class Claim;

  Claim claim(Range range, Claim::Kind kind);
  void count(Range range, Claim::Kind kind, int change);
  Protection wanted_at_start_of(Range& pages) const;
  Protection applied_at_start_of(Range& pages) const;
  void apply_to(Range pages);
  void protect(Range pages, Protection protection);
  void note(Range pages, Protection protection);
  bool replaced(Range pages, bool done, Protection protection);

  Pins pins_;
  RangeCounts read_only_;
  RangeCounts closed_;
  RangeCounts dead_;
  RangeCounts restricted_;  // how many steps below open the kernel has it
  std::vector<Range> changed_;
  std::size_t reservations_ = 0;
  std::size_t reserved_bytes_ = 0;
  bool refused_ = false;  // ever; some pages may then allow more than their guards
};

}  // namespace clsan::watch
