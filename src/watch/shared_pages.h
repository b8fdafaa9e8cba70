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

 private:
  static inline std::atomic<std::size_t> alive_;
  static inline std::atomic<std::size_t> mapped_twice_;

  Reservation room_;
  Reservation read_only_;
};

}  // namespace clsan::watch
