// Hooks on the allocator: they learn the extents of blocks, and when memory ends.
#include "layer/libc/heap.h"

#include <gnu/libc-version.h>
#include <malloc.h>

#include <bit>
#include <cstdlib>

#include "layer/libc/host_events.h"
#include "layer/libc/next.h"
#include "watch/heap_blocks.h"
#include "watch/pages.h"

namespace clsan::layer {
namespace {

// A block this large gets whole pages, so that guards cover it to its first and last byte.
constexpr std::size_t kOwnPagesFrom = 32 << 10;

void* first_malloc(std::size_t size) noexcept;
void first_free(void* block) noexcept;

// Only to functions that cannot throw does a hook jump, in place of a call.
struct Allocator {
  void* (*malloc)(std::size_t) noexcept = first_malloc;
  void (*free)(void*) noexcept = first_free;
  std::size_t (*usable_size)(void*) = nullptr;
  bool tracked = false;  // stays false unless the program's calls reach these hooks
  bool is_glibc = false;
};

constinit Allocator next;
constinit watch::HeapBlocks blocks;
constinit std::atomic<bool> a_block_was_protected;

// The first allocation comes before a second thread can exist.
void find_allocator() {
  if (next.malloc != first_malloc) return;
  Allocator found{CLSAN_NEXT(malloc), CLSAN_NEXT(free), CLSAN_NEXT(malloc_usable_size)};
  next = found;
  const void* const module = module_of(reinterpret_cast<void*>(found.malloc));
  next.is_glibc = module == module_of(reinterpret_cast<void*>(&gnu_get_libc_version));
  // A sanitizer's allocator checks each pointer that it is asked about, and would report in other words.
  const bool sanitized = !next.is_glibc && real_dlsym()(RTLD_DEFAULT, "__sanitizer_print_stack_trace");
  if (!next.is_glibc) dlerror();
  next.tracked = !sanitized && module == module_of(reinterpret_cast<void*>(found.usable_size));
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

void* known(void* block, std::size_t size) {
  if (block && next.tracked) blocks.add(Range::of(block, size));
  return block;
}

bool gets_own_pages(std::size_t size, std::size_t alignment = 1) {
  return size >= kOwnPagesFrom && size < PTRDIFF_MAX && next.is_glibc && next.tracked &&
         alignment <= watch::kPageSize && std::has_single_bit(alignment);
}

void* own_pages(std::size_t size) {
  return known(CLSAN_NEXT(memalign)(watch::kPageSize, watch::page_ceiling(size)), size);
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
  const Range bytes = Range::of(block, next.is_glibc ? glibc_usable_size(block) : next.usable_size(block));
  if (program_memory.may_overlap(bytes)) [[unlikely]] {
    memory_ending(bytes, how);
  }
  return bytes.size() >= watch::HeapBlocks::kSmallest ? blocks.remove(bytes.begin) : 0;
}

// Nearly every free.
inline bool is_small_and_unwatched(void* block) {
  if (!next.is_glibc) return false;
  const std::size_t size = size_word(block);
  return is_too_small_to_know(size) && !program_memory.may_overlap_small(address_of(block), size);
}

[[gnu::noinline]] void free_known(void* block) noexcept {
  ending(block, Ending::free);
  next.free(block);
}

[[gnu::noinline]] void* malloc_known(std::size_t size) noexcept {
  find_allocator();
  return gets_own_pages(size) ? own_pages(size) : known(next.malloc(size), size);
}

}  // namespace

HeapHooks heap_hooks() {
  if (!next.tracked) return HeapHooks::absent;
  return next.is_glibc ? HeapHooks::complete : HeapHooks::partial;
}

void stop_heap_hooks() { next.tracked = false; }

Range heap_block_at(std::uintptr_t address) { return next.tracked ? blocks.containing(address) : Range{}; }

// Pages in a block or around one have their start, middle or end in it.
void note_protection(Range pages) {
  for (const std::uintptr_t address : {pages.begin, pages.begin + pages.size() / 2, pages.end - 1}) {
    if (!heap_block_at(address).empty()) a_block_was_protected = true;
  }
}

bool heap_blocks_are_plain() { return heap_hooks() == HeapHooks::complete && !a_block_was_protected; }

Range with_own_padding(Range block) {
  if (!next.is_glibc || block.size() < kOwnPagesFrom || block.begin % watch::kPageSize != 0) return block;
  // An SVM block may be no memory of the allocator's at all.
  if (heap_block_at(block.begin) != block) return block;
  const Range padded = watch::pages_around(block);
  return next.usable_size(watch::pointer(block.begin)) >= padded.size() ? padded : block;
}

}  // namespace clsan::layer

using namespace clsan::layer;

CLSAN_HOOK void* malloc(std::size_t size) noexcept {
  return is_too_small_to_know(size) ? next.malloc(size) : malloc_known(size);
}

CLSAN_HOOK void free(void* block) noexcept {
  if (block && next.tracked && !is_small_and_unwatched(block)) [[unlikely]] {
    return free_known(block);
  }
  next.free(block);
}

// No pages of its own: clearing them would cost what calloc is there to save.
CLSAN_HOOK void* calloc(std::size_t count, std::size_t size) noexcept {
  const auto allocate = CLSAN_NEXT(calloc);
  return is_too_small_to_know(count * size) ? allocate(count, size) : known(allocate(count, size), count * size);
}

CLSAN_HOOK void* realloc(void* block, std::size_t size) noexcept {
  if (!block) return malloc(size);
  const std::size_t old_size = next.tracked ? ending(block, Ending::realloc) : 0;
  void* const moved = CLSAN_NEXT(realloc)(block, size);
  if (!moved && size != 0) known(block, old_size);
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
  const int error = padded ? allocate(block, clsan::watch::kPageSize, clsan::watch::page_ceiling(size))
                           : allocate(block, alignment, size);
  if (error == 0) known(*block, size);
  return error;
}

// A program that asks may use all that it is told.
CLSAN_HOOK std::size_t malloc_usable_size(void* block) noexcept {
  const std::size_t size = CLSAN_NEXT(malloc_usable_size)(block);
  if (block && next.tracked && blocks.remove(clsan::address_of(block)) != 0) known(block, size);
  return size;
}

// AddressSanitizer refuses to start behind another preloaded library unless told that this is meant.
CLSAN_HOOK const char* __asan_default_options() { return "verify_asan_link_order=0"; }
