#include "tests/fake_driver/regions.h"

namespace fake {

using std::size_t;

Region buffer_range(cl_mem buffer, size_t offset, size_t size) {
  const Extent origin{offset, 0, 0};
  const Extent extent{size, 1, 1};
  return buffer_rect(buffer, origin.data(), extent.data());
}

Region buffer_rect(cl_mem buffer, const size_t* origin, const size_t* extent, size_t row_pitch, size_t slice_pitch) {
  if (!buffer || buffer->is_image()) return {CL_INVALID_MEM_OBJECT};
  if (!origin || !extent) return {};
  for (int axis = 0; axis < 3; ++axis) {
    if (extent[axis] == 0 || extent[axis] > buffer->size || origin[axis] > buffer->size) return {};
  }
  const Extent bytes{extent[0], extent[1], extent[2]};
  const Grid whole = Grid::of(buffer->device.start, bytes, row_pitch, slice_pitch);
  if (whole.row_pitch < bytes[0] || whole.slice_pitch / whole.row_pitch < bytes[1]) return {};
  const Grid part = whole.at(origin[0], origin[1], origin[2]);
  if (part.bounds(bytes).end > whole.start + buffer->size) return {};
  return {CL_SUCCESS, buffer, part, bytes};
}

Region image_rect(cl_mem image, const size_t* origin, const size_t* pixels) {
  if (!image || !image->is_image()) return {CL_INVALID_MEM_OBJECT};
  if (!origin || !pixels) return {};
  const Extent limits{image->width, image->height, 1};
  for (int axis = 0; axis < 3; ++axis) {
    if (pixels[axis] == 0 || pixels[axis] > limits[axis] || origin[axis] > limits[axis] - pixels[axis]) return {};
  }
  return {CL_SUCCESS,
          image,
          image->device.at(origin[0] * image->pixel_size, origin[1]),
          {pixels[0] * image->pixel_size, pixels[1], 1}};
}

}  // namespace fake
