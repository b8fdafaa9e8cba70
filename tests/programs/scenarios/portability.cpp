// Calls for which the specification demands an error. Whether a driver gives it or not, clsan names the clause.
#include <cstdint>

#include "support/kernels.h"
#include "support/scenario.h"

namespace {

constexpr size_t kOrigin[3] = {0, 0, 0};
constexpr size_t kBeside[3] = {4, 0, 0};
constexpr size_t kFarOff[3] = {0, 8, 0};
constexpr size_t kSquare[3] = {8, 2, 1};
constexpr size_t kFlat[3] = {8, 0, 1};
constexpr cl_event kNoEvents[1] = {};

int ints[kCount];

constexpr cl_image_format kIntegers = {CL_RGBA, CL_UNSIGNED_INT8};
constexpr cl_image_format kFractions = {CL_RGBA, CL_UNORM_INT8};

template <typename T>
const T* address(const T& temporary) {
  return &temporary;
}

// Macros, because clsan reports each line once.
#define BUFFER(flags, size, host) clCreateBuffer(cl.context, flags, size, host, nullptr)
#define PART(parent, flags, offset, size) \
  clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, address(cl_buffer_region{offset, size}), nullptr)
#define IMAGE(flags, shape, format) \
  clCreateImage(cl.context, flags, &(format), address(shape), (flags) == CL_MEM_COPY_HOST_PTR ? ints : nullptr, nullptr)
#define MAP(object, flags, size) clEnqueueMapBuffer(cl.queue, object, CL_TRUE, flags, 0, size, NO_EVENTS, nullptr)
#define SET(index, object) clSetKernelArg(kernel, index, sizeof(cl_mem), address<cl_mem>(object))
#define LAUNCH(queue, kernel, offset, items, dimensions) \
  clEnqueueNDRangeKernel(queue, kernel, dimensions, address<size_t>(offset), address<size_t>(items), &kGroup, NO_EVENTS)

cl_image_desc flat(size_t row_pitch = 0) { return {CL_MEM_OBJECT_IMAGE2D, 16, 16, 0, 0, row_pitch}; }
cl_image_desc cube(size_t slice_pitch) { return {CL_MEM_OBJECT_IMAGE3D, 16, 4, 4, 0, 64, slice_pitch}; }

cl_image_desc line_over(cl_mem parent, size_t pixels) {
  cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER, pixels};
  shape.buffer = parent;
  return shape;
}

void* map_cube(const Device& cl, size_t* slice_pitch) {
  size_t row_pitch = 0;
  return clEnqueueMapImage(cl.queue, IMAGE(CL_MEM_COPY_HOST_PTR, cube(0), kIntegers), CL_TRUE, CL_MAP_READ, kOrigin,
                           kSquare, &row_pitch, slice_pitch, NO_EVENTS, nullptr);
}

constexpr Source kEveryParameter{HERE, R"(
  typedef struct { char tag; float3 place; int pair[2]; } Body;
  kernel void run(global int* data, local int* scratch, read_only image2d_t from, write_only image2d_t to,
                  float3 force, Body body) {}
)"};

}  // namespace

SCENARIO(buffers_against_the_specification) {
  cl_mem whole = cl.buffer(1);
  cl_mem input = cl.buffer(1, kBytes, CL_MEM_READ_ONLY);
  // below, warning or note: nonportable-call or call-failed, says "exclude each other"
  BUFFER(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 64, nullptr);
  // below, warning or note: nonportable-call or call-failed, says "a host pointer must"
  BUFFER(0, 64, ints);
  // below, warning or note: nonportable-call or call-failed, says "the size is 0"
  BUFFER(0, 0, nullptr);
  // below, warning or note: nonportable-call or call-failed, says "MAX_MEM_ALLOC_SIZE"
  BUFFER(0, SIZE_MAX / 2, nullptr);
  // below, warning or note: nonportable-call or call-failed, says "is a sub-buffer"
  PART(PART(whole, 0, 0, kPage), 0, 0, 64);
  // below, warning or note: nonportable-call or call-failed, says "flags of its own"
  PART(whole, CL_MEM_ALLOC_HOST_PTR, 0, 64);
  // below, warning or note: nonportable-call or call-failed, says "parent forbid"
  PART(input, CL_MEM_READ_WRITE, 0, 64);
  // below, warning or note: nonportable-call or call-failed, says "outside the parent"
  PART(whole, 0, kHalf, kHalf + 1);
  // below, warning or note: nonportable-call or call-failed, says "BASE_ADDR_ALIGN"
  PART(whole, 0, 1, 64);
}

SCENARIO(buffers_by_the_specification) {
  cl_mem whole = cl.buffer(1);
  cl_mem input = cl.buffer(1, kBytes, CL_MEM_READ_ONLY);
  CHECK(BUFFER(CL_MEM_HOST_READ_ONLY, 64, nullptr) != nullptr);
  CHECK(BUFFER(CL_MEM_COPY_HOST_PTR, 64, ints) != nullptr);
  CHECK(BUFFER(0, 1, nullptr) != nullptr);
  CHECK(PART(whole, 0, 0, 64) != nullptr);
  CHECK(PART(input, CL_MEM_READ_ONLY, 0, 64) != nullptr);
  CHECK(PART(whole, 0, kHalf, kHalf) != nullptr);
  CHECK(PART(whole, 0, kPage, 64) != nullptr);
}

SCENARIO(images_against_the_specification, pocl_only) {
  // below, warning or note: nonportable-call or call-failed, says "no host pointer"
  IMAGE(0, flat(128), kIntegers);
  // below, warning or note: nonportable-call or call-failed, says "size of a pixel"
  IMAGE(CL_MEM_COPY_HOST_PTR, flat(65), kIntegers);
  // below, warning or note: nonportable-call or call-failed, says "of the row pitch"
  IMAGE(CL_MEM_COPY_HOST_PTR, cube(260), kIntegers);
  // below, warning or note: nonportable-call or call-failed, says "larger than the buffer"
  IMAGE(0, line_over(cl.buffer(1, 64), 17), kIntegers);
  // below, warning or note: nonportable-call or call-failed, says "pointer for a pitch"
  map_cube(cl, nullptr);
}

SCENARIO(images_by_the_specification, pocl_only) {
  size_t pitch = 0;
  CHECK(IMAGE(CL_MEM_COPY_HOST_PTR, flat(128), kIntegers) != nullptr);
  CHECK(IMAGE(CL_MEM_COPY_HOST_PTR, flat(68), kIntegers) != nullptr);
  CHECK(IMAGE(CL_MEM_COPY_HOST_PTR, cube(320), kIntegers) != nullptr);
  CHECK(IMAGE(0, line_over(cl.buffer(1, 64), 16), kIntegers) != nullptr);
  CHECK(map_cube(cl, &pitch) != nullptr);
}

SCENARIO(transfers_against_the_specification) {
  cl_command_queue queue = cl.queue;
  cl_mem data = cl.buffer(1);
  cl_mem input = cl.buffer(1, kBytes, CL_MEM_HOST_WRITE_ONLY);
  cl_mem output = cl.buffer(1, kBytes, CL_MEM_HOST_READ_ONLY);
  cl_mem picture = cl.image(1);
  // below, warning or note: nonportable-call or call-failed, says "HOST_WRITE_ONLY"
  clEnqueueReadBuffer(queue, input, CL_TRUE, 0, 4, ints, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "HOST_READ_ONLY"
  clEnqueueWriteBuffer(queue, output, CL_TRUE, 0, 4, ints, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "1D or 2D image"
  clEnqueueReadImage(queue, picture, CL_TRUE, kOrigin, kSquare, 32, 64, ints, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "overlap"
  clEnqueueCopyBuffer(queue, data, data, 0, 63, 64, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "overlap"
  clEnqueueCopyImage(queue, picture, picture, kOrigin, kBeside, kSquare, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "same pitches"
  clEnqueueCopyBufferRect(queue, data, data, kOrigin, kFarOff, kSquare, 16, 32, 32, 64, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "is empty"
  clEnqueueCopyBufferRect(queue, data, input, kOrigin, kOrigin, kFlat, 0, 0, 0, 0, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "formats"
  clEnqueueCopyImage(queue, picture, IMAGE(0, flat(), kFractions), kOrigin, kOrigin, kSquare, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "power of two"
  clEnqueueFillBuffer(queue, data, ints, 12, 0, 48, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "no multiple"
  clEnqueueFillBuffer(queue, data, ints, 16, 8, 48, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "migration flags"
  clEnqueueMigrateMemObjects(queue, 1, &data, 4, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "wait list"
  clEnqueueMarkerWithWaitList(queue, 0, kNoEvents, nullptr);
  cl.finish();
}

SCENARIO(transfers_by_the_specification) {
  cl_command_queue queue = cl.queue;
  cl_mem data = cl.buffer(1);
  cl_mem input = cl.buffer(1, kBytes, CL_MEM_HOST_WRITE_ONLY);
  cl_mem output = cl.buffer(1, kBytes, CL_MEM_HOST_READ_ONLY);
  cl_mem picture = cl.image(1);
  CHECK_CL(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, 4, ints, NO_EVENTS));
  CHECK_CL(clEnqueueWriteBuffer(queue, input, CL_TRUE, 0, 4, ints, NO_EVENTS));
  CHECK_CL(clEnqueueReadImage(queue, picture, CL_TRUE, kOrigin, kSquare, 32, 0, ints, NO_EVENTS));
  CHECK_CL(clEnqueueCopyBuffer(queue, data, data, 0, 64, 64, NO_EVENTS));
  CHECK_CL(clEnqueueCopyImage(queue, picture, picture, kOrigin, kFarOff, kSquare, NO_EVENTS));
  CHECK_CL(clEnqueueCopyBufferRect(queue, data, data, kOrigin, kFarOff, kSquare, 16, 32, 16, 32, NO_EVENTS));
  CHECK_CL(clEnqueueCopyBufferRect(queue, data, input, kOrigin, kOrigin, kSquare, 0, 0, 0, 0, NO_EVENTS));
  CHECK_CL(clEnqueueCopyImage(queue, picture, IMAGE(0, flat(), kIntegers), kOrigin, kOrigin, kSquare, NO_EVENTS));
  CHECK_CL(clEnqueueFillBuffer(queue, data, ints, 16, 0, 48, NO_EVENTS));
  CHECK_CL(clEnqueueFillBuffer(queue, data, ints, 16, 16, 48, NO_EVENTS));
  CHECK_CL(clEnqueueMigrateMemObjects(queue, 1, &data, 1, NO_EVENTS));
  CHECK_CL(clEnqueueMarkerWithWaitList(queue, 0, nullptr, nullptr));
  cl.finish();
}

SCENARIO(maps_against_the_specification) {
  // below, warning or note: nonportable-call or call-failed, says "no map flags"
  MAP(cl.buffer(1), CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 64);
  // below, warning or note: nonportable-call or call-failed, says "no map flags"
  MAP(cl.buffer(1), CL_MEM_USE_HOST_PTR, 64);
  // below, warning or note: nonportable-call or call-failed, says "is empty"
  MAP(cl.buffer(1), CL_MAP_READ, 0);
  // below, warning or note: nonportable-call or call-failed, says "HOST_READ_ONLY"
  MAP(cl.buffer(1, 64, CL_MEM_HOST_READ_ONLY), kReadWrite, 64);
}

SCENARIO(maps_by_the_specification) {
  CHECK(MAP(cl.buffer(1), CL_MAP_WRITE_INVALIDATE_REGION, 64) != nullptr);
  CHECK(MAP(cl.buffer(1), kReadWrite, 64) != nullptr);
  CHECK(MAP(cl.buffer(1), CL_MAP_READ, 1) != nullptr);
  CHECK(MAP(cl.buffer(1, 64, CL_MEM_HOST_READ_ONLY), CL_MAP_READ, 64) != nullptr);
}

SCENARIO(svm_against_the_specification, pocl_only) {
  int* block = cl.svm();
  // below, warning or note: nonportable-call or call-failed, says "no multiple"
  clEnqueueSVMMemFill(cl.queue, block + 1, ints, 8, 64, NO_EVENTS);
  // below, warning or note: nonportable-call or call-failed, says "overlap"
  clEnqueueSVMMemcpy(cl.queue, CL_TRUE, block + 3, block + 2, 8, NO_EVENTS);
}

SCENARIO(svm_by_the_specification, pocl_only) {
  int* block = cl.svm();
  CHECK_CL(clEnqueueSVMMemFill(cl.queue, block + 2, ints, 8, 64, NO_EVENTS));
  CHECK_CL(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, block + 4, block + 2, 8, NO_EVENTS));
}

SCENARIO(arguments_against_the_specification, extended) {
  setenv("DRIVER_ACCEPTS_ANYTHING", "1", 1);
  cl_kernel kernel = kEveryParameter.kernel(cl);
  // below, warning: nonportable-call, says "no argument of this index"
  clSetKernelArg(kernel, 6, 4, ints);
  // below, warning: nonportable-call, says "argument 4 'force', 12 bytes in place of 16"
  clSetKernelArg(kernel, 4, 12, ints);
  // below, warning: nonportable-call, says "24 bytes in place of 48"
  clSetKernelArg(kernel, 5, 24, ints);
  // below, warning: nonportable-call, says "4 bytes in place of 8"
  clSetKernelArg(kernel, 0, 4, ints);
  // below, warning: nonportable-call, says "the value is null"
  clSetKernelArg(kernel, 4, 16, nullptr);
  // below, warning: nonportable-call, says "local memory"
  clSetKernelArg(kernel, 1, 64, ints);
  // below, warning: nonportable-call, says "the object an image"
  SET(0, cl.image(1));
  // below, warning: nonportable-call, says "not an image"
  SET(2, cl.buffer(1));
  // below, warning: nonportable-call, says "not an image"
  SET(2, IMAGE(0, line_over(cl.buffer(1), 16), kIntegers));
  // below, warning: nonportable-call, says "contradict"
  SET(2, IMAGE(CL_MEM_WRITE_ONLY, flat(), kIntegers));
  // below, warning: nonportable-call, says "contradict"
  SET(3, IMAGE(CL_MEM_READ_ONLY, flat(), kIntegers));
  // below, warning: nonportable-call, says "different contexts"
  SET(0, Device().buffer(1));
  // below, warning: nonportable-call, says "not into SVM"
  clSetKernelArgSVMPointer(kernel, 0, heap_ints(1));
  // below, warning: nonportable-call, says "no pointer"
  clSetKernelArgSVMPointer(kernel, 4, cl.svm());
}

SCENARIO(arguments_by_the_specification, extended) {
  cl_kernel kernel = kEveryParameter.kernel(cl);
  CHECK_CL(clSetKernelArg(kernel, 4, 16, ints));
  CHECK_CL(clSetKernelArg(kernel, 5, 48, ints));
  CHECK_CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), nullptr));
  CHECK_CL(clSetKernelArg(kernel, 1, 64, nullptr));
  CHECK_CL(SET(0, cl.buffer(1)));
  CHECK_CL(SET(2, cl.image(1)));
  CHECK_CL(SET(2, IMAGE(CL_MEM_READ_ONLY, flat(), kIntegers)));
  CHECK_CL(SET(3, IMAGE(CL_MEM_WRITE_ONLY, flat(), kIntegers)));
  CHECK_CL(SET(0, nullptr));
  CHECK_CL(clSetKernelArgSVMPointer(kernel, 0, cl.svm() + kCount));
  CHECK_CL(clSetKernelArgSVMPointer(kernel, 0, nullptr));
}

SCENARIO(launches_against_the_specification, extended) {
  setenv("DRIVER_ACCEPTS_ANYTHING", "1", 1);
  cl_kernel kernel = cl.kernel(Kernel::increment, cl.buffer(1));
  // below, warning: nonportable-call, says "has not been set"
  LAUNCH(cl.queue, cl.kernel(Kernel::increment), 0, kGroup, 1);
  // below, warning: nonportable-call, says "dimensions"
  LAUNCH(cl.queue, kernel, 0, kGroup, 0);
  // below, warning: nonportable-call, says "overflow"
  LAUNCH(cl.queue, kernel, SIZE_MAX, kGroup, 1);
  // below, warning: nonportable-call, says "local size"
  LAUNCH(cl.queue, kernel, 0, kGroup + 1, 1);
  // below, warning: nonportable-call, says "different contexts"
  LAUNCH(Device().queue, cl.kernel(Kernel::increment, cl.buffer(1)), 0, kGroup, 1);
  cl.finish();
}

SCENARIO(launches_by_the_specification, extended) {
  cl_kernel kernel = cl.kernel(Kernel::increment, cl.buffer(1));
  CHECK_CL(LAUNCH(cl.queue, kernel, 0, kGroup, 1));
  CHECK_CL(LAUNCH(cl.queue, kernel, kGroup, kGroup, 1));
  CHECK_CL(LAUNCH(cl.queue, kernel, 0, 2 * kGroup, 1));
  cl.finish();
}

SCENARIO(pitches_that_the_driver_leaves_unset, extended) {
  setenv("DRIVER_SETS_NO_PITCH", "1", 1);
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, kSide, kSide};
  const size_t region[3] = {8, 4, 1};
  size_t row = 40;
  size_t slice = 7;
  for (cl_mem picture : {cl.image(1), cl.image(CL_MEM_USE_HOST_PTR, shape, heap_ints(1))}) {
    auto* mapped = static_cast<int*>(
        clEnqueueMapImage(cl.queue, picture, CL_TRUE, kReadWrite, kOrigin, region, &row, &slice, NO_EVENTS, nullptr));
    CHECK(row == 40 && slice == 7);
    for (size_t y = 0; y < region[1]; ++y) set_all(mapped + y * kSide, 2, region[0]);
    cl.start_unmap(picture, mapped);
    CHECK(cl.image_holds(picture, 2, {.width = 8, .height = 4}));
  }
}

SCENARIO(write_from_a_pending_read) {
  int* relay = heap_ints(0);
  cl.start_read(cl.buffer(1), relay);
  cl.start_write(cl.buffer(0), relay);  // warning or note: driver-hazard
  cl.finish();
}

SCENARIO(write_from_a_finished_read) {
  int* relay = heap_ints(0);
  cl.read(cl.buffer(1), relay);
  cl.start_write(cl.buffer(0), relay);
  cl.finish();
}

SCENARIO(write_from_a_pending_read_into_pinned_memory) {
  int* relay = cl.map(cl.blank_buffer(kBytes, CL_MEM_ALLOC_HOST_PTR), CL_MAP_WRITE_INVALIDATE_REGION);
  cl.start_read(cl.buffer(1), relay);
  cl.start_write(cl.buffer(0), relay);
  cl.finish();
}
