// The liberty `copies` for coarse-grained SVM on a CPU. Host and device must use one address, so the two copies take
// turns there: while no command uses a block, its unmapped bytes are put aside, and the host finds poison.
// All of this needs the lock.
#pragma once

#include <functional>
#include <span>

#include "base/range.h"

namespace clsan::layer::harsh {

void add_svm(Range bytes, bool is_coarse, bool has_copy);
void remove_svm(std::uintptr_t start);
bool any_svm(Range bytes);
Range svm_around(std::uintptr_t address);
bool is_coarse_svm(std::uintptr_t address);
// For the blocks that these bytes overlap, which are used in ways that are not followed.
void stop_copying_svm(Range bytes);
// For all blocks, and all that are yet to come.
void stop_copying_svm();

// Puts the device's bytes in place for a command. Returns what to call when it has ended, or nothing.
std::function<void()> use_svm(std::span<const Range> uses);

bool any_svm_map(Range bytes);
void begin_svm_map(Range bytes);
// Of all the maps that start there.
Range svm_mapped_at(std::uintptr_t pointer);
// Returns what ends a map, even after another block has got the address. `is_over` if nothing can touch the bytes any
// more.
std::function<void()> svm_map_ending(std::uintptr_t pointer, bool is_over);

}  // namespace clsan::layer::harsh
