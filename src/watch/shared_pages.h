#pragma once

#include <atomic>
#include <memory>

#include "watch/pages.h"

namespace clsan::watch {

// Memory for a driver to work in that can be mapped a second time, for the program.
class SharedPages {
 public:
  // Null if there is no room.
  static std::shared_ptr<SharedPages> make(std::size_t size, std::uintptr_t like = 0);

  // Turns the program's private pages into a second mapping of new shared ones, with the same contents.
  static std::shared_ptr<SharedPages> twin_of(Range pages);

  static std::size_t alive() { return alive_; }

  SharedPages() { ++alive_; }
  ~SharedPages();

  Range range() const { return room_.range(); }

  // Where the pages are mapped once more, read-only; or zero. Moving its page tables in and out of place is much
  // quicker than changing the protection of each page.
  std::uintptr_t read_only_mapping();

  // Where there is no such mapping, a view that closes can still leave its read-only page tables for the next one.
  // `part` is of range(). Until unpark() the driver's side works, but faults on each page.
  bool park(Range view, Range part);
  bool take_parked(Range part, std::uintptr_t view);
  void unpark();

 private:
  static inline std::atomic<std::size_t> alive_;
  static inline std::atomic<std::size_t> mapped_twice_;

  Reservation room_;
  Reservation read_only_;
  Reservation parked_;
  Range parked_part_;
  bool is_twin_ = false;
};

}  // namespace clsan::watch
