#include "layer/libc/heap.h"

#include "watch/pages.h"

namespace clsan::layer {

Range heap_block_at(std::uintptr_t address) {
  return heap.hooks != HeapHooks::absent ? heap.blocks.containing(address) : Range{};
}

void note_read_into(Range block) {
  if (Heap::is_large(block.size())) heap.frees_of(block.size()).store(0, std::memory_order_relaxed);
}

// Pages in a block or around one have their start, middle or end in it.
void note_protection(Range pages) {
  for (const std::uintptr_t address : {pages.begin, pages.begin + pages.size() / 2, pages.end - 1}) {
    if (!heap_block_at(address).empty()) heap.a_block_was_protected = true;
  }
}

bool heap_blocks_are_plain() { return heap.hooks == HeapHooks::complete && !heap.a_block_was_protected; }

Range with_own_padding(Range block) {
  if (heap.hooks != HeapHooks::complete || !Heap::is_large(block.size()) || block.begin % watch::page_size() != 0)
    return block;
  // An SVM block may be no memory of the allocator's at all.
  if (heap_block_at(block.begin) != block) return block;
  const Range padded = watch::pages_around(block);
  return heap.usable_size(watch::pointer(block.begin)) >= padded.size() ? padded : block;
}

}  // namespace clsan::layer
