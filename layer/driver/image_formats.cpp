#include "layer/driver/image_formats.h"

namespace clsan::layer {
namespace {

using model::ImageLayout;
using std::size_t;

// From extensions that older headers lack.
constexpr cl_channel_type kUnormInt10x6 = 0x10E1;
constexpr cl_channel_type kUnormInt2And101010 = 0x10E5;
constexpr cl_channel_type kUnsignedInt10x6 = 0x10E6;
constexpr cl_channel_type kUnsignedInt12x4 = 0x10E7;
constexpr cl_channel_type kUnsignedInt14x2 = 0x10E8;
constexpr cl_channel_type kUnormInt12x4 = 0x10E9;
constexpr cl_channel_type kUnormInt14x2 = 0x10EA;

// Zero if it is not certain. The specification counts the ignored channel of CL_Rx, CL_RGx, CL_RGBx and CL_sRGBx, but
// the conformance tests do not, so a driver may do either.
size_t pixel_size(const cl_image_format& format) {
  size_t channel = 0;
  switch (format.image_channel_data_type) {
    case CL_UNORM_SHORT_565:
    case CL_UNORM_SHORT_555: return 2;
    case CL_UNORM_INT_101010:
    case kUnormInt2And101010:
    case CL_UNORM_INT_101010_2: return 4;
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8: channel = 1; break;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case kUnormInt10x6:
    case kUnormInt12x4:
    case kUnormInt14x2:
    case kUnsignedInt10x6:
    case kUnsignedInt12x4:
    case kUnsignedInt14x2:
    case CL_HALF_FLOAT: channel = 2; break;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT: channel = 4; break;
    default: return 0;
  }
  switch (format.image_channel_order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH: return channel;
    case CL_RG:
    case CL_RA: return 2 * channel;
    case CL_RGB:
    case CL_sRGB: return 3 * channel;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
    case CL_sRGBA:
    case CL_sBGRA: return 4 * channel;
    default: return 0;
  }
}

}  // namespace

std::optional<ImageLayout> layout_of(const cl_image_format* format, const cl_image_desc* desc, bool has_pitches,
                                     const CheckPitches& check) {
  if (!format || !desc || desc->num_mip_levels > 1 || desc->num_samples > 1) return std::nullopt;
  ImageLayout layout{.pixel_size = pixel_size(*format),
                     .layers_are_rows = desc->image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY};
  Extent pixels{desc->image_width, 1, 1};
  switch (desc->image_type) {
    case CL_MEM_OBJECT_IMAGE1D_ARRAY: pixels[1] = desc->image_array_size; break;
    case CL_MEM_OBJECT_IMAGE2D: pixels[1] = desc->image_height; break;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY: pixels = {desc->image_width, desc->image_height, desc->image_array_size}; break;
    case CL_MEM_OBJECT_IMAGE3D: pixels = {desc->image_width, desc->image_height, desc->image_depth}; break;
    default: break;
  }
  const bool has_slices = pixels[2] > 1 || layout.layers_are_rows;
  const size_t row_pitch = has_pitches ? desc->image_row_pitch : 0;
  const size_t slice_pitch = has_pitches && has_slices ? desc->image_slice_pitch : 0;
  const Extent bytes{pixels[0] * layout.pixel_size, layout.layers_are_rows ? 1 : pixels[1], pixels[2]};
  if (check) check(bytes, row_pitch, slice_pitch);
  layout = layout.on_host(pixels, row_pitch, slice_pitch);
  constexpr size_t kLargestSide = size_t{1} << 40;
  if (pixels[0] > kLargestSide || layout.footprint(0).empty()) return std::nullopt;
  return layout;
}

}  // namespace clsan::layer
