// What clsan knows of the program's heap. The hooks in allocator.cpp keep it up; nothing here needs a lock.
#pragma once

#include <array>
#include <atomic>

#include "base/range.h"
#include "watch/heap_blocks.h"
#include "watch/pages.h"

namespace clsan::layer {

enum class HeapHooks {
  absent,   // not preloaded, or the program or another sanitizer has its own malloc in front
  partial,  // another allocator, whose operator delete and own mappings pass clsan by
  complete,
};

struct Heap {
  // A block this large can get whole pages, so that guards cover it to its first and last byte.
  static constexpr std::size_t kOwnPagesFrom = 32 << 10;
  static bool is_large(std::size_t size) { return size >= kOwnPagesFrom && size >= 2 * watch::page_size(); }

  // Aligning defeats glibc's reuse of freed blocks. So a size of which a few blocks and megabytes have been freed since
  // a read last went to one is taken for a temporary's, and left alone.
  std::atomic<std::uint8_t>& frees_of(std::size_t size) { return frees[size % frees.size()]; }
  bool is_temporary(std::size_t size) {
    const std::size_t count = frees_of(size).load(std::memory_order_relaxed);
    return count >= 3 && count * size >= (4 << 20);
  }

  HeapHooks hooks = HeapHooks::absent;
  std::size_t (*usable_size)(void*) = nullptr;
  std::atomic<bool> a_block_was_protected;
  std::array<std::atomic<std::uint8_t>, 251> frees;
  watch::HeapBlocks blocks;
};

inline constinit Heap heap{};

inline HeapHooks heap_hooks() { return heap.hooks; }
// For watch_host=0.
inline void stop_heap_hooks() { heap.hooks = HeapHooks::absent; }

// The known heap block that holds the address, or an empty range.
Range heap_block_at(std::uintptr_t address);
void note_read_into(Range block);

// The program is about to set the protection of these pages itself.
void note_protection(Range pages);
// Whether each known block is still as the allocator made it: writable and not executable.
bool heap_blocks_are_plain();

// With the rest of its last page, if nothing else can be there.
Range with_own_padding(Range block);

}  // namespace clsan::layer
