#pragma once

#include <functional>
#include <optional>

#include "layer/driver/opencl.h"
#include "model/image_layout.h"

namespace clsan::layer {

// Gets the bytes of a row, the rows and the slices, and then the two pitches that count.
using CheckPitches = std::function<void(Extent, std::size_t, std::size_t)>;

inline bool is_image(cl_mem_object_type type) {
  return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

// It has neither slices nor layers.
inline bool is_flat_image(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE1D || type == CL_MEM_OBJECT_IMAGE1D_BUFFER || type == CL_MEM_OBJECT_IMAGE2D;
}

// Empty for formats and mipmaps whose layout clsan does not know.
std::optional<model::ImageLayout> layout_of(const cl_image_format* format, const cl_image_desc* desc, bool has_pitches,
                                            const CheckPitches& check = {});

}  // namespace clsan::layer
