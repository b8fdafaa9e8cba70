#pragma once

#include "base/footprint.h"

namespace clsan::model {

// How the pixels of an image lie in memory. The layers of a 1D array count as rows, those of a 2D array as slices.
struct ImageLayout {
  std::size_t pixel_size = 0;
  Extent pixels{};
  std::size_t row_pitch = 0;
  std::size_t slice_pitch = 0;
  bool layers_are_rows = false;

  // The layout of `region` on the host, from pitches as the API passes them: zero means tight.
  ImageLayout on_host(Extent region, std::size_t api_row_pitch, std::size_t api_slice_pitch) const {
    ImageLayout host = *this;
    host.pixels = region;
    host.row_pitch = api_row_pitch ? api_row_pitch : region[0] * pixel_size;
    if (layers_are_rows && api_slice_pitch) host.row_pitch = api_slice_pitch;
    host.slice_pitch = api_slice_pitch ? api_slice_pitch : host.row_pitch * region[1];
    return host;
  }

  bool holds(Extent origin, Extent region) const {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (region[axis] > pixels[axis] || origin[axis] > pixels[axis] - region[axis]) return false;
    }
    return true;
  }

  std::size_t offset_of(Extent pixel) const {
    return pixel[0] * pixel_size + pixel[1] * row_pitch + pixel[2] * slice_pitch;
  }

  Footprint footprint(std::uintptr_t base, Extent origin, Extent region) const {
    return Footprint::strided(base + offset_of(origin), {region[0] * pixel_size, region[1], region[2]}, row_pitch,
                              slice_pitch);
  }
  Footprint footprint(std::uintptr_t base) const { return footprint(base, {}, pixels); }

  // With the padding after the last row.
  std::size_t padded_size() const { return pixels[2] > 1 ? slice_pitch * pixels[2] : row_pitch * pixels[1]; }
};

}  // namespace clsan::model
