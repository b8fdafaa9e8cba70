// The part of an object that a call names.
#pragma once

#include "tests/fake_driver/objects.h"

namespace fake {

struct Region {
  cl_int status = CL_INVALID_VALUE;
  Ref<_cl_mem> object;
  Grid device;
  Extent extent{};
};

Region buffer_range(cl_mem buffer, std::size_t offset, std::size_t size);
Region buffer_rect(cl_mem buffer, const std::size_t* origin, const std::size_t* extent, std::size_t row_pitch = 0,
                   std::size_t slice_pitch = 0);
Region image_rect(cl_mem image, const std::size_t* origin, const std::size_t* pixels);

}  // namespace fake
