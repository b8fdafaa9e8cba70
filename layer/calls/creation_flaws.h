// Why the driver should refuse to make an object. Each is null if clsan sees no reason.
#pragma once

#include "layer/driver/traits.h"
#include "model/objects.h"

namespace clsan::layer {

const model::Clause* flaw_of_buffer(cl_mem_flags flags, std::size_t size, const void* host, const Traits& traits);
const model::Clause* flaw_of_sub_buffer(cl_mem_flags flags, Range region, const model::MemObject& parent,
                                        const Traits& traits);
// `parent` is null if there is none, or clsan does not know it.
const model::Clause* flaw_of_image(cl_mem_flags flags, const cl_image_desc& desc, const model::ImageLayout& layout,
                                   const void* host, const model::MemObject* parent);
const model::Clause* flaw_of_svm(cl_svm_mem_flags flags, std::size_t size, cl_uint alignment, const Traits& traits);

}  // namespace clsan::layer
