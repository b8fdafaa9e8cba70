// What SVM and USM have in common.
#pragma once

#include <functional>

#include "layer/command/enqueue.h"

namespace clsan::layer {

// These come before the driver frees the block. The first takes the lock, and the second needs it.
void free_block_now(const void* pointer);
void end_block(const model::ObjectPtr& block, const model::Origin& origin);

// Null if plain memory may have been given those addresses since. Needs the lock.
model::StoragePtr surely_freed_svm_at(const void* pointer);

// For an argument that is meant to be SVM or USM.
void describe_svm(Request& request, const void* pointer, std::size_t size, Use use);
void describe_svm_fill(Request& request, const void* pointer, const void* pattern, std::size_t pattern_size,
                       std::size_t size);
// A size of zero stands for the whole block.
void describe_svm_migration(Request& request, const void* pointer, std::size_t size);

using CopyFunction = cl_int (*)(cl_command_queue, cl_bool, void*, const void*, std::size_t, cl_uint, const cl_event*,
                                cl_event*);
cl_int enqueue_svm_copy(CopyFunction function, cl_command_queue queue, cl_bool blocking, void* to, const void* from,
                        std::size_t size, cl_uint count, const cl_event* waits, cl_event* done);

}  // namespace clsan::layer
