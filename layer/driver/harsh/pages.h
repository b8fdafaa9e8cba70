#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

#include "base/range.h"
#include "watch/pages.h"

namespace clsan::layer::harsh {

// Memory that the program gets to see, and so may overrun: it must not lie among clsan's own data.
class Pages {
 public:
  // Null if there is no room.
  static std::shared_ptr<Pages> make(std::size_t size, int sharing = MAP_PRIVATE) {
    void* const made = mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return made == MAP_FAILED ? nullptr : std::make_shared<Pages>(Range::of(made, size));
  }

  explicit Pages(Range range) : range(range) {}
  Pages(const Pages&) = delete;
  ~Pages() { syscall(SYS_munmap, range.begin, range.size()); }

  const Range range;
};

inline std::size_t offset_in_page(std::uintptr_t address) { return address % watch::page_size(); }

}  // namespace clsan::layer::harsh
