// Hooks on the calls that end or change the program's own mappings.
#include <sys/mman.h>

#include <cstdarg>

#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "layer/libc/next.h"
#include "watch/pages.h"

using namespace clsan::layer;
using clsan::Range;

namespace {

Range pages_of(const void* address, std::size_t size) { return clsan::watch::pages_around(Range::of(address, size)); }

void taken_over(void* address, std::size_t size) {
  if (program_memory.may_overlap(pages_of(address, size))) pages_taken_over(pages_of(address, size));
}

}  // namespace

CLSAN_HOOK int munmap(void* address, std::size_t size) noexcept {
  if (program_memory.may_overlap(Range::of(address, size))) memory_ending(Range::of(address, size), Ending::munmap);
  return CLSAN_NEXT(munmap)(address, size);
}

CLSAN_HOOK void* mremap(void* address, std::size_t size, std::size_t new_size, int flags, ...) noexcept {
  std::va_list rest;
  va_start(rest, flags);
  void* const target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  taken_over(address, size);
  void* const moved = CLSAN_NEXT(mremap)(address, size, new_size, flags, target);
  if (moved != MAP_FAILED && moved != address && program_memory.may_overlap(Range::of(address, size))) {
    memory_ending(Range::of(address, size), Ending::mremap);
  }
  return moved;
}

CLSAN_HOOK int mprotect(void* address, std::size_t size, int protection) noexcept {
  note_protection(Range::of(address, size));
  taken_over(address, size);
  return CLSAN_NEXT(mprotect)(address, size, protection);
}

// Locking touches no byte, but fails on a page that is closed.
CLSAN_HOOK int mlock(const void* address, std::size_t size) noexcept {
  const LibraryAccess access(__func__, LibraryAccess::Kind::neither, pages_of(address, size));
  return CLSAN_NEXT(mlock)(address, size);
}

CLSAN_HOOK int mlock2(const void* address, std::size_t size, unsigned flags) noexcept {
  const LibraryAccess access(__func__, LibraryAccess::Kind::neither, pages_of(address, size));
  return CLSAN_NEXT(mlock2)(address, size, flags);
}

CLSAN_HOOK int madvise(void* address, std::size_t size, int advice) noexcept {
  taken_over(address, size);
  return CLSAN_NEXT(madvise)(address, size, advice);
}
