// What the libc hooks tell the checker. The filters keep all other memory off these slow paths.
#pragma once

#include <memory>
#include <span>

#include "watch/page_filter.h"

namespace clsan::layer {

inline constinit watch::PageFilter program_memory;  // that OpenCL has been given
inline constinit watch::PageFilter view_memory;

inline bool may_be_watched(Range bytes) { return program_memory.may_overlap(bytes) || view_memory.may_overlap(bytes); }

enum class Ending { free, realloc, munmap, mremap };
void memory_ending(Range bytes, Ending how) noexcept;

// The program changes the protection or contents of pages behind clsan's back.
void pages_taken_over(Range pages) noexcept;

// A library call loads or stores for the program. The kernel cannot be stopped by a guard and then go on, so the memory
// is pinned while this lives. A store is judged only by what the call says it has stored.
class LibraryAccess {
 public:
  enum class Kind { load, store, neither };

  LibraryAccess(const char* function, Kind kind) : function_(function), kind_(kind) {}
  LibraryAccess(const char* function, Kind kind, Range bytes) : LibraryAccess(function, kind) { add(bytes); }
  LibraryAccess(const LibraryAccess&) = delete;
  ~LibraryAccess() {
    if (parts_) end();
  }

  // The next bytes that the call may use.
  void add(Range bytes) {
    if (may_be_watched(bytes)) add_watched(bytes);
    size_ += bytes.size();
  }
  void stored(std::size_t size) { stored_ = size; }

 private:
  struct Part;
  void add_watched(Range bytes) noexcept;
  void end() noexcept;

  const char* function_;
  Kind kind_;
  std::size_t size_ = 0;
  std::size_t stored_ = 0;
  Part* parts_ = nullptr;
};

}  // namespace clsan::layer
