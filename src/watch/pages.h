#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <optional>

#include "arch/machine.h"
#include "base/range.h"

namespace clsan::watch {

using arch::kPageSize;

// What the host may do, from least to most.
enum class Protection : std::uint8_t { none, read_only, open };

inline std::uintptr_t page_floor(std::uintptr_t address) { return address & ~(kPageSize - 1); }
inline std::uintptr_t page_ceiling(std::uintptr_t address) { return page_floor(address + kPageSize - 1); }
inline Range pages_around(Range range) { return {page_floor(range.begin), page_ceiling(range.end)}; }
inline Range pages_inside(Range range) { return {page_ceiling(range.begin), page_floor(range.end)}; }
inline char* pointer(std::uintptr_t address) { return reinterpret_cast<char*>(address); }

// Addresses that clsan owns, inaccessible until something is put there.
class Reservation {
 public:
  Reservation() = default;

  // Empty if there is no room. A large one lies as `like` does within a page table, so that pages move fast.
  Reservation(std::size_t size, std::uintptr_t like);
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  Range range() const { return range_; }

 private:
  Range range_;
};

bool protect(Range pages, Protection protection);

// Gives the pages a memory area of their own until they are replaced, so that protect() need not split and merge.
void keep_apart(Range pages);

// Each of these replaces what is at the target.
bool map_fresh(Range pages, Protection protection);
bool map_shared(Range pages);
bool alias_pages(Range shared_pages, std::uintptr_t target);

// Moves pages without copying. Private memory is left empty behind them; shared memory faults the same pages back in.
// After a failure the target may be unmapped.
bool move_pages(Range pages, std::uintptr_t target);
bool can_move_shared_pages();

// Shared pages are mapped at `target` afterwards, with their page tables if the kernel can move those.
void hand_over(Range shared_pages, std::uintptr_t target);

// Replaces shared pages, whose contents are also at `source`, with a private copy.
void make_private(Range pages, std::uintptr_t source);

// What the kernel says of the memory area that holds an address.
struct Area {
  Range range;
  bool readable = false;
  bool writable = false;
  bool executable = false;
  bool shared = false;
  bool anonymous = false;
};
std::optional<Area> area_at(std::uintptr_t address);

// Before Linux 6.11, area_at() reads the list of all areas, which takes longer than most transfers.
bool areas_are_slow_to_find();

// In a forked child, which must not ask about its parent.
void forget_area_source();

}  // namespace clsan::watch
