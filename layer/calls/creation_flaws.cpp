#include "layer/calls/creation_flaws.h"

#include <bit>

#include "layer/driver/image_formats.h"
#include "rules/clauses.h"

namespace clsan::layer {
namespace {

using namespace rules::clause;

constexpr cl_mem_flags kKernelAccess = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags kHostAccess = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags kHostMemory = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

// Such a flag can give the other arguments a new meaning.
bool has_vendor_flag(cl_mem_flags flags) { return flags & ~(kKernelAccess | kHostAccess | kHostMemory); }

bool exclude_each_other(cl_mem_flags flags) {
  return std::popcount(flags & kKernelAccess) > 1 || std::popcount(flags & kHostAccess) > 1 ||
         ((flags & CL_MEM_USE_HOST_PTR) && (flags & kHostMemory) != CL_MEM_USE_HOST_PTR);
}

bool is_too_large(std::size_t size, const Traits& traits) {
  return traits.largest_allocation != 0 && size > traits.largest_allocation;
}

const Clause* flaw_of_flags(cl_mem_flags flags, const void* host) {
  if (exclude_each_other(flags)) return &kExclusiveFlags;
  const bool needs_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
  return needs_pointer != (host != nullptr) ? &kHostPointerAndFlags : nullptr;
}

const Clause* flaw_of_view(cl_mem_flags flags, const model::MemObject& parent) {
  if (exclude_each_other(flags)) return &kExclusiveFlags;
  if (flags & kHostMemory) return &kHostFlagsOnView;
  const cl_mem_flags forbidden = (parent.kernels_read ? 0 : CL_MEM_READ_WRITE | CL_MEM_READ_ONLY) |
                                 (parent.kernels_write ? 0 : CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY) |
                                 (parent.host_reads ? 0 : CL_MEM_HOST_READ_ONLY) |
                                 (parent.host_writes ? 0 : CL_MEM_HOST_WRITE_ONLY);
  return flags & forbidden ? &kFlagsBeyondParent : nullptr;
}

}  // namespace

const Clause* flaw_of_buffer(cl_mem_flags flags, std::size_t size, const void* host, const Traits& traits) {
  if (has_vendor_flag(flags)) return nullptr;
  if (size == 0) return &kEmptyBuffer;
  return is_too_large(size, traits) ? &kBufferTooLarge : flaw_of_flags(flags, host);
}

const Clause* flaw_of_sub_buffer(cl_mem_flags flags, Range region, const model::MemObject& parent,
                                 const Traits& traits) {
  if (has_vendor_flag(flags) || parent.opaque) return nullptr;
  // A buffer over SVM is no root either.
  if (parent.image || (!parent.is_root && !(parent.flags & CL_MEM_USE_HOST_PTR))) return &kParentIsNoBuffer;
  if (region.empty()) return &kEmptyBuffer;
  if (region.end > parent.extent.size()) return &kOutsideParent;
  if (traits.least_alignment != 0 && region.begin % traits.least_alignment != 0) return &kMisalignedSubBuffer;
  return flaw_of_view(flags, parent);
}

const Clause* flaw_of_image(cl_mem_flags flags, const cl_image_desc& desc, const model::ImageLayout& layout,
                            const void* host, const model::MemObject* parent) {
  if (has_vendor_flag(flags)) return nullptr;
  if (desc.buffer) {
    if (!parent || parent->opaque || parent->image) return nullptr;
    if (layout.footprint(0).bounds().end > parent->extent.size()) return &kImageLargerThanBuffer;
    return flaw_of_view(flags, *parent);
  }
  if (const Clause* flaw = flaw_of_flags(flags, host)) return flaw;
  if (!host) return desc.image_row_pitch != 0 || desc.image_slice_pitch != 0 ? &kPitchWithoutMemory : nullptr;
  if (desc.image_row_pitch % layout.pixel_size != 0) return &kRowPitchSplitsPixel;
  const bool splits_row = desc.image_row_pitch != 0 && desc.image_slice_pitch % desc.image_row_pitch != 0;
  return splits_row && !is_flat_image(desc.image_type) ? &kSlicePitchSplitsRow : nullptr;
}

const Clause* flaw_of_svm(cl_svm_mem_flags flags, std::size_t size, cl_uint alignment, const Traits& traits) {
  if (has_vendor_flag(flags & ~(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS))) return nullptr;
  if (exclude_each_other(flags) || ((flags & CL_MEM_SVM_ATOMICS) && !(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER)))
    return &kSvmFlags;
  if (size == 0 || is_too_large(size, traits)) return &kSvmSize;
  return alignment != 0 && !std::has_single_bit(alignment) ? &kSvmAlignment : nullptr;
}

}  // namespace clsan::layer
