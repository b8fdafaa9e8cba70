// The liberty `pitches`, and the layouts that it changes.
#pragma once

#include <optional>

#include "layer/driver/opencl.h"
#include "model/image_layout.h"

namespace clsan::layer::harsh {

// A buffer's.
model::ImageLayout one_row(std::size_t size);

// The pitches are as the API passes them. Empty if the format is not known.
std::optional<model::ImageLayout> region_of(cl_mem image, const std::size_t* region, std::size_t row_pitch,
                                            std::size_t slice_pitch);

// The same pixels, with a gap after each row and slice, and rows that are aligned to nothing more than a pixel.
model::ImageLayout padded(const model::ImageLayout& layout);

// Where in a page a map of a buffer may lie at worst, if the real driver has put it at `address`.
std::size_t least_aligned_like(std::uintptr_t address);

// Leaves alone the rows that are equal already: the target may be read-only, or in use by another thread.
void copy_rows(std::uintptr_t to, const model::ImageLayout& to_layout, std::uintptr_t from,
               const model::ImageLayout& from_layout);

}  // namespace clsan::layer::harsh
