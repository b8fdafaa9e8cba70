// Hooks on the calls that end or change the program's own mappings.
#include <sys/mman.h>

#include <cstdarg>

#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "layer/libc/next.h"

using namespace clsan::layer;
using clsan::Range;

namespace {

void taken_over(void* address, std::size_t size) {
  if (program_memory.may_overlap(Range::of(address, size))) pages_taken_over(Range::of(address, size));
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

CLSAN_HOOK int madvise(void* address, std::size_t size, int advice) noexcept {
  if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_POPULATE_WRITE) taken_over(address, size);
  return CLSAN_NEXT(madvise)(address, size, advice);
}
