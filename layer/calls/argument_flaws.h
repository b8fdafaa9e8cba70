// What is wrong with a kernel's arguments. The flaws are null if clsan sees none.
#pragma once

#include "layer/kernels/kernel.h"

namespace clsan::layer {

// `word` is empty for a null value, and holds any value of the size of a handle. `object` is what that names.
const model::Clause* flaw_of_argument(const Signature& signature, cl_uint index, std::size_t size,
                                      std::optional<const void*> word, const model::MemObject* object);

// Needs the lock. `block` is null for plain memory.
const model::Clause* flaw_of_svm_argument(const Signature& signature, cl_uint index, const void* pointer,
                                          const model::MemObject* block);

ShortVector<model::Alias> aliases_of(const Kernel& kernel);

}  // namespace clsan::layer
