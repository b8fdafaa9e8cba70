// The conditions for which the specification demands an error, as far as clsan can tell them from a call's arguments.
// One that the driver overlooks is a nonportable-call. One that it heeds is the cause of a call-failed.
#pragma once

#include "model/command.h"

namespace clsan::rules::clause {

using model::Clause;

// Objects and events
inline constexpr Clause kNullObject{"CL_INVALID_MEM_OBJECT", "the memory object is null"};
inline constexpr Clause kNotABuffer{"CL_INVALID_MEM_OBJECT", "the object is an image, not a buffer"};
inline constexpr Clause kNotAnImage{"CL_INVALID_MEM_OBJECT", "the object is a buffer, not an image"};
inline constexpr Clause kObjectOfOtherContext{"CL_INVALID_CONTEXT",
                                              "the memory object and the queue belong to different contexts"};
inline constexpr Clause kEventOfOtherContext{"CL_INVALID_CONTEXT",
                                             "an event in the wait list and the queue belong to different contexts"};
inline constexpr Clause kWaitListAndCount{"CL_INVALID_EVENT_WAIT_LIST",
                                          "the wait list must be null exactly if its count is 0"};

// Creation
inline constexpr Clause kExclusiveFlags{"CL_INVALID_VALUE", "two of the memory flags exclude each other"};
inline constexpr Clause kHostPointerAndFlags{
    "CL_INVALID_HOST_PTR", "a host pointer must be given exactly with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"};
inline constexpr Clause kEmptyBuffer{"CL_INVALID_BUFFER_SIZE", "the size is 0"};
inline constexpr Clause kBufferTooLarge{"CL_INVALID_BUFFER_SIZE", "the size is above CL_DEVICE_MAX_MEM_ALLOC_SIZE"};
inline constexpr Clause kParentIsNoBuffer{"CL_INVALID_MEM_OBJECT", "the parent is a sub-buffer or an image"};
inline constexpr Clause kHostFlagsOnView{
    "CL_INVALID_VALUE", "an object that is made from another cannot have host pointer flags of its own"};
inline constexpr Clause kFlagsBeyondParent{"CL_INVALID_VALUE",
                                           "the flags allow an access that those of the parent forbid"};
inline constexpr Clause kOutsideParent{"CL_INVALID_VALUE", "the region reaches outside the parent"};
inline constexpr Clause kMisalignedSubBuffer{"CL_MISALIGNED_SUB_BUFFER_OFFSET",
                                             "the origin is no multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN"};
inline constexpr Clause kPitchWithoutMemory{"CL_INVALID_IMAGE_DESCRIPTOR",
                                            "the pitches must be 0 where there is no host pointer"};
inline constexpr Clause kRowPitchSplitsPixel{"CL_INVALID_IMAGE_DESCRIPTOR",
                                             "the row pitch is no multiple of the size of a pixel"};
inline constexpr Clause kSlicePitchSplitsRow{"CL_INVALID_IMAGE_DESCRIPTOR",
                                             "the slice pitch is no multiple of the row pitch"};
inline constexpr Clause kImageLargerThanBuffer{"CL_INVALID_IMAGE_SIZE",
                                               "the image is larger than the buffer that it is made from"};
inline constexpr Clause kSvmFlags{
    "null", "the flags exclude each other, or have CL_MEM_SVM_ATOMICS without CL_MEM_SVM_FINE_GRAIN_BUFFER"};
inline constexpr Clause kSvmSize{"null", "the size is 0 or above CL_DEVICE_MAX_MEM_ALLOC_SIZE"};
inline constexpr Clause kSvmAlignment{"null", "the alignment is no power of two"};

// Transfers, copies and fills
inline constexpr Clause kNullHostPointer{"CL_INVALID_VALUE", "the host pointer is null"};
inline constexpr Clause kNullRegion{"CL_INVALID_VALUE", "an origin or the region is null"};
inline constexpr Clause kOutside{"CL_INVALID_VALUE", "the region reaches outside the object"};
inline constexpr Clause kEmptyRegion{"CL_INVALID_VALUE", "the region is empty"};
inline constexpr Clause kEmptyRange{nullptr, "the size is 0"};
inline constexpr Clause kSmallPitch{nullptr, "a pitch is too small"};
inline constexpr Clause kSlicePitchOfFlatImage{"CL_INVALID_VALUE", "the slice pitch must be 0 for a 1D or 2D image"};
inline constexpr Clause kHostMayNotRead{"CL_INVALID_OPERATION",
                                        "the object is CL_MEM_HOST_WRITE_ONLY or CL_MEM_HOST_NO_ACCESS"};
inline constexpr Clause kHostMayNotWrite{"CL_INVALID_OPERATION",
                                         "the object is CL_MEM_HOST_READ_ONLY or CL_MEM_HOST_NO_ACCESS"};
inline constexpr Clause kCopyOverlaps{"CL_MEM_COPY_OVERLAP", "the source and the destination overlap"};
inline constexpr Clause kPitchesInOneBuffer{"CL_INVALID_VALUE",
                                            "a copy within one buffer must have the same pitches on both sides"};
inline constexpr Clause kFormatsDiffer{"CL_IMAGE_FORMAT_MISMATCH", "the two images have different formats"};
inline constexpr Clause kNullPattern{"CL_INVALID_VALUE", "the pattern is null"};
inline constexpr Clause kPatternSize{"CL_INVALID_VALUE", "the size of the pattern is not a power of two from 1 to 128"};
inline constexpr Clause kPatternDoesNotFit{"CL_INVALID_VALUE",
                                           "the start or the size is no multiple of the size of the pattern"};
inline constexpr Clause kNothingToMigrate{"CL_INVALID_VALUE", "the list of what to migrate is empty"};
inline constexpr Clause kMigrationFlags{"CL_INVALID_VALUE", "the flags are no migration flags"};

// Maps
inline constexpr Clause kMapFlags{"CL_INVALID_VALUE",
                                  "the flags are no map flags, or join CL_MAP_WRITE_INVALIDATE_REGION with another"};
inline constexpr Clause kNoPlaceForPitch{"CL_INVALID_VALUE", "a pointer for a pitch that this image has is null"};

// Arguments and launches
inline constexpr Clause kArgumentIndex{"CL_INVALID_ARG_INDEX", "the kernel has no argument of this index"};
inline constexpr Clause kArgumentSize{"CL_INVALID_ARG_SIZE", "the size is not that of the parameter's type"};
inline constexpr Clause kNoValue{"CL_INVALID_ARG_VALUE", "the value is null, and the parameter is no pointer"};
inline constexpr Clause kValueForLocal{"CL_INVALID_ARG_VALUE", "the value must be null for a pointer to local memory"};
inline constexpr Clause kImageForPointer{"CL_INVALID_MEM_OBJECT",
                                         "the parameter is a pointer, and the object an image"};
inline constexpr Clause kWrongImage{"CL_INVALID_MEM_OBJECT", "the object is not an image of the parameter's type"};
inline constexpr Clause kImageAgainstFlags{"CL_INVALID_ARG_VALUE",
                                           "the flags of the image contradict the access qualifier of the parameter"};
inline constexpr Clause kArgumentOfOtherContext{"CL_INVALID_CONTEXT",
                                                "the memory and the kernel belong to different contexts"};
inline constexpr Clause kNotSvm{"CL_INVALID_ARG_VALUE",
                                "the pointer is not into SVM, and the device has no system SVM"};
inline constexpr Clause kSvmForNoPointer{"CL_INVALID_ARG_VALUE",
                                         "the parameter is no pointer to global or constant memory"};
inline constexpr Clause kKernelOfOtherContext{"CL_INVALID_CONTEXT",
                                              "the kernel and the queue belong to different contexts"};
inline constexpr Clause kArgumentNotSet{"CL_INVALID_KERNEL_ARGS", "an argument has not been set"};
inline constexpr Clause kNoDimensions{"CL_INVALID_WORK_DIMENSION", "the number of dimensions is 0"};
inline constexpr Clause kOffsetOverflows{"CL_INVALID_GLOBAL_OFFSET", "the global offset and size together overflow"};
inline constexpr Clause kUnevenGroups{
    "CL_INVALID_WORK_GROUP_SIZE", "the global size is no multiple of the local size, and the program is OpenCL C 1"};

}  // namespace clsan::rules::clause
