#pragma once

#include <optional>

#include "layer/driver/opencl.h"
#include "model/image_layout.h"

namespace clsan::layer {

// Empty for formats and mipmaps whose layout clsan does not know. Reports pitches that are too small.
std::optional<model::ImageLayout> layout_of(const cl_image_format* format, const cl_image_desc* desc, bool has_pitches);

}  // namespace clsan::layer
