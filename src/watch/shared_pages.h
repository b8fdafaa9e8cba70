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
  ~SharedPages() { --alive_; }

  Range range() const { return room_.range(); }

 private:
  static inline std::atomic<std::size_t> alive_;
  Reservation room_;
};

}  // namespace clsan::watch
