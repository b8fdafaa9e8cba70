// Hooks on the allocator: they learn the extents of blocks, and when memory ends.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <malloc.h>

#include <bit>
#include <cstdlib>

#include "layer/driver/call.h"
#include "layer/libc/allocation_sites.h"
#include "layer/libc/heap.h"
#include "layer/libc/host_events.h"
#include "layer/libc/next.h"
#include "watch/pages.h"

namespace clsan::layer {
namespace {

void* first_malloc(std::size_t size) noexcept;
void first_free(void* block) noexcept;

// Only to functions that cannot throw does a hook jump, in place of a call.
constinit auto* next_malloc = first_malloc;
constinit auto* next_free = first_free;

bool is_tracked() { return heap.hooks != HeapHooks::absent; }
bool is_glibc() { return heap.hooks == HeapHooks::complete; }

// Runs only if the program's calls reach these hooks. The first allocation comes before a second thread can exist.
void find_allocator() {
  if (next_malloc != first_malloc) return;
  next_free = CLSAN_NEXT(free);
  next_malloc = CLSAN_NEXT(malloc);
  heap.usable_size = CLSAN_NEXT(malloc_usable_size);
  const void* const module = module_of(reinterpret_cast<void*>(next_malloc));
  if (module != module_of(reinterpret_cast<void*>(heap.usable_size))) return;
  if (module == module_of(reinterpret_cast<void*>(&gnu_get_libc_version))) {
    heap.hooks = HeapHooks::complete;
    return;
  }
  // A sanitizer's allocator checks each pointer that it is asked about, and would report in other words.
  const bool sanitized = real_dlsym()(RTLD_DEFAULT, "__sanitizer_print_stack_trace");
  dlerror();
  if (!sanitized) heap.hooks = HeapHooks::partial;
}

void* first_malloc(std::size_t size) noexcept {
  find_allocator();
  return malloc(size);
}

void first_free(void* block) noexcept {
  find_allocator();
  free(block);
}

// Nearly every allocation. Its hook then only jumps on.
bool is_too_small_to_know(std::size_t size) { return size < watch::HeapBlocks::kSmallest; }

[[gnu::always_inline]] inline void* known(void* block, std::size_t size) {
  if (!block || !is_tracked() || is_too_small_to_know(size)) return block;
  heap.blocks.add(Range::of(block, size));
  note_allocation(Range::of(block, size));
  return block;
}

[[gnu::always_inline]] inline bool gets_own_pages(std::size_t size, std::size_t alignment = 1) {
  return Heap::is_large(size) && !heap.is_temporary(size) && size < PTRDIFF_MAX && is_glibc() && !this_thread.call &&
         alignment <= watch::page_size() && std::has_single_bit(alignment);
}

void* own_pages(std::size_t size) {
  return known(CLSAN_NEXT(memalign)(watch::page_size(), watch::page_ceiling(size)), size);
}

// glibc keeps a chunk's size in the word before the block, with flags in the three lowest bits.
std::size_t size_word(void* block) { return static_cast<const std::size_t*>(block)[-1]; }

// As malloc_usable_size, which would also load from the next chunk.
std::size_t glibc_usable_size(void* block) {
  constexpr std::size_t kFlags = 7;
  constexpr std::size_t kHasOwnMapping = 2;
  return (size_word(block) & ~kFlags) - (size_word(block) & kHasOwnMapping ? 2 : 1) * sizeof(std::size_t);
}

// Returns the size that the table had.
inline std::size_t ending(void* block, Ending how) {
  const Range bytes = Range::of(block, is_glibc() ? glibc_usable_size(block) : heap.usable_size(block));
  if (program_memory.may_overlap(bytes)) [[unlikely]] {
    memory_ending(bytes, how);
  }
  if (is_too_small_to_know(bytes.size())) return 0;
  return heap.blocks.remove(bytes.begin);
}

// Nearly every free.
inline bool is_small_and_unwatched(void* block) {
  if (!block || !is_glibc()) return false;
  const std::size_t size = size_word(block);
  return is_too_small_to_know(size) && !program_memory.may_overlap_small(address_of(block), size);
}

[[gnu::noinline]] void free_known(void* block) noexcept {
  if (!block || !is_tracked()) return next_free(block);
  const std::size_t size = ending(block, Ending::free);
  if (gets_own_pages(size) && address_of(block) % watch::page_size() == 0) ++heap.frees_of(size);
  next_free(block);
}

[[gnu::noinline]] void* malloc_known(std::size_t size) noexcept {
  if (!is_tracked()) find_allocator();
  return gets_own_pages(size) ? own_pages(size) : known(next_malloc(size), size);
}

}  // namespace
}  // namespace clsan::layer

using namespace clsan::layer;

CLSAN_HOOK void* malloc(std::size_t size) noexcept {
  return is_too_small_to_know(size) ? next_malloc(size) : malloc_known(size);
}

CLSAN_HOOK void free(void* block) noexcept {
  if (is_small_and_unwatched(block)) [[likely]] {
    return next_free(block);
  }
  free_known(block);
}

// No pages of its own: clearing them would cost what calloc is there to save.
CLSAN_HOOK void* calloc(std::size_t count, std::size_t size) noexcept {
  const auto allocate = CLSAN_NEXT(calloc);
  return is_too_small_to_know(count * size) ? allocate(count, size) : known(allocate(count, size), count * size);
}

CLSAN_HOOK void* realloc(void* block, std::size_t size) noexcept {
  if (!block) return malloc(size);
  const std::size_t old_size = is_tracked() ? ending(block, Ending::realloc) : 0;
  void* const moved = CLSAN_NEXT(realloc)(block, size);
  if (!moved && size != 0) heap.blocks.add(clsan::Range::of(block, old_size));
  return known(moved, size);
}

CLSAN_HOOK void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return gets_own_pages(size, alignment) ? own_pages(size) : known(CLSAN_NEXT(memalign)(alignment, size), size);
}

CLSAN_HOOK void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return gets_own_pages(size, alignment) ? own_pages(size) : known(CLSAN_NEXT(aligned_alloc)(alignment, size), size);
}

CLSAN_HOOK int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  const auto allocate = CLSAN_NEXT(posix_memalign);
  if (is_too_small_to_know(size)) return allocate(block, alignment, size);
  const bool padded = alignment >= sizeof(void*) && gets_own_pages(size, alignment);
  const int error = padded ? allocate(block, clsan::watch::page_size(), clsan::watch::page_ceiling(size))
                           : allocate(block, alignment, size);
  if (error == 0) known(*block, size);
  return error;
}

// A program that asks may use all that it is told.
CLSAN_HOOK std::size_t malloc_usable_size(void* block) noexcept {
  const std::size_t size = CLSAN_NEXT(malloc_usable_size)(block);
  if (block && is_tracked() && heap.blocks.remove(clsan::address_of(block)) != 0)
    heap.blocks.add(clsan::Range::of(block, size));
  return size;
}

// AddressSanitizer refuses to start behind another preloaded library unless told that this is meant.
CLSAN_HOOK const char* __asan_default_options() { return "verify_asan_link_order=0"; }
