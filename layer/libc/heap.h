#pragma once

#include "base/range.h"

namespace clsan::layer {

enum class HeapHooks {
  absent,   // not preloaded, or the program or another sanitizer has its own malloc in front
  partial,  // another allocator, whose operator delete and own mappings pass clsan by
  complete,
};

HeapHooks heap_hooks();

// For watch_host=0.
void stop_heap_hooks();

// The known heap block that holds the address, or an empty range.
Range heap_block_at(std::uintptr_t address);

// The program is about to set the protection of these pages itself.
void note_protection(Range pages);

// Whether each known block is still as the allocator made it: writable and not executable.
bool heap_blocks_are_plain();

// With the rest of its last page, if nothing else can be there.
Range with_own_padding(Range block);

}  // namespace clsan::layer
