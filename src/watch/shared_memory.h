#pragma once

#include <atomic>
#include <memory>

#include "base/range.h"

namespace clsan::watch {

// Memory for a driver to work in that can be mapped a second time, for the program. Needs no lock.
class SharedMemory {
 public:
  // Null if there is no room.
  static std::shared_ptr<SharedMemory> make(std::size_t size);

  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory();

  Range range() const { return range_; }

 private:
  SharedMemory() { ++alive_; }

  static inline std::atomic<std::size_t> alive_;
  Range range_;
};

}  // namespace clsan::watch
