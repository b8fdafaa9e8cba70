#include "layer/driver/harsh/pitches.h"

#include <cstring>

#include "layer/driver/call.h"
#include "layer/driver/image_formats.h"
#include "layer/driver/queries.h"
#include "watch/pages.h"

namespace clsan::layer::harsh {

using model::ImageLayout;

ImageLayout one_row(std::size_t size) { return {1, {size, 1, 1}, size, size}; }

std::optional<ImageLayout> region_of(cl_mem image, const std::size_t* region, std::size_t row_pitch,
                                     std::size_t slice_pitch) {
  const auto type = query<cl_mem_object_type>(driver().clGetMemObjectInfo, image, CL_MEM_TYPE);
  if (!region || !type || type == CL_MEM_OBJECT_BUFFER) return std::nullopt;
  const auto format = query<cl_image_format>(driver().clGetImageInfo, image, CL_IMAGE_FORMAT);
  const cl_image_desc one_pixel{*type, 1, 1, 1, 1};
  const auto layout = format ? layout_of(&*format, &one_pixel, false) : std::nullopt;
  if (!layout) return std::nullopt;
  const bool has_slices = region[2] > 1 || layout->layers_are_rows;
  return layout->on_host({region[0], region[1], region[2]}, row_pitch, has_slices ? slice_pitch : 0);
}

ImageLayout padded(const ImageLayout& layout) {
  const std::size_t row = ((layout.pixels[0] + 1) | 1) * layout.pixel_size;
  // A multiple of the row pitch, as the pitches that a program passes on must be.
  return layout.on_host(layout.pixels, row,
                        row * (layout.layers_are_rows ? 2 : layout.pixels[1] + (layout.pixels[2] > 1)));
}

std::size_t least_aligned_like(std::uintptr_t address) { return sizeof(cl_long16) + address % sizeof(cl_long16); }

void copy_rows(std::uintptr_t to, const ImageLayout& to_layout, std::uintptr_t from, const ImageLayout& from_layout) {
  const auto [width, rows, slices] = to_layout.pixels;
  const std::size_t size = width * to_layout.pixel_size;
  for (std::size_t slice = 0; slice < slices; ++slice) {
    for (std::size_t row = 0; row < rows; ++row) {
      char* const target = watch::pointer(to + to_layout.offset_of({0, row, slice}));
      const char* const source = watch::pointer(from + from_layout.offset_of({0, row, slice}));
      if (std::memcmp(target, source, size) != 0) std::memcpy(target, source, size);
    }
  }
}

}  // namespace clsan::layer::harsh
