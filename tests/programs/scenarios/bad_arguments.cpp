// Calls that make no sense. These print the outcomes, and the test compares them with those of a bare run.
#include <cstdint>

#include "support/scenario.h"

namespace {

constexpr size_t kOrigin[3] = {0, 0, 0};
constexpr size_t kOne[3] = {1, 1, 1};
constexpr size_t kEmpty[3] = {0, 0, 0};
constexpr size_t kHuge[3] = {SIZE_MAX / 2, SIZE_MAX / 2, 3};

#define PRINT(call) std::printf("%s: %d\n", #call, (call))
#define PRINT_MADE(call) \
  (error = 1, made = (call) != nullptr, std::printf("%s: %s, %d\n", #call, made ? "made" : "null", error))

cl_int error;
bool made;
int ints[kCount];

}  // namespace

SCENARIO(null_handles, same_output) {
  cl_mem buffer = cl.buffer(1);
  cl_event no_event = nullptr;
  PRINT(clEnqueueReadBuffer(nullptr, buffer, CL_FALSE, 0, kBytes, ints, NO_EVENTS));            // note: call-failed
  PRINT(clEnqueueReadBuffer(cl.queue, nullptr, CL_FALSE, 0, kBytes, ints, NO_EVENTS));          // note: call-failed
  PRINT(clEnqueueWriteBuffer(cl.queue, nullptr, CL_FALSE, 0, kBytes, ints, NO_EVENTS));         // note: call-failed
  PRINT(clEnqueueCopyBuffer(cl.queue, buffer, nullptr, 0, 0, 4, NO_EVENTS));                    // note: call-failed
  PRINT(clEnqueueReadImage(cl.queue, nullptr, CL_TRUE, kOrigin, kOne, 0, 0, ints, NO_EVENTS));  // note: call-failed
  PRINT(clEnqueueUnmapMemObject(cl.queue, nullptr, ints, NO_EVENTS));                           // note: call-failed
  PRINT(clEnqueueMarkerWithWaitList(cl.queue, 1, &no_event, nullptr));
  PRINT(clWaitForEvents(1, &no_event));
  PRINT(clSetKernelArg(nullptr, 0, sizeof buffer, &buffer));
  PRINT(clSetUserEventStatus(nullptr, CL_COMPLETE));
  PRINT(clBuildProgram(nullptr, 0, nullptr, nullptr, nullptr, nullptr));
  PRINT(clFinish(nullptr));
  PRINT(clFlush(nullptr));
  PRINT(clRetainMemObject(nullptr));
  PRINT(clReleaseMemObject(nullptr));
  PRINT(clReleaseEvent(nullptr));
  PRINT(clReleaseCommandQueue(nullptr));
  PRINT(clReleaseKernel(nullptr));
  PRINT(clGetMemObjectInfo(nullptr, CL_MEM_FLAGS, 8, ints, nullptr));
  PRINT_MADE(clCreateBuffer(nullptr, 0, 16 * kBytes, nullptr, &error));  // note: call-failed
  PRINT_MADE(clCreateKernel(nullptr, "run", &error));
  // below, note: call-failed
  PRINT_MADE(clEnqueueMapBuffer(cl.queue, nullptr, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, &error));
  set_all(ints, 1);
}

SCENARIO(null_pointers, same_output) {
  cl_mem buffer = cl.buffer(1);
  cl_mem image = cl.image(1);
  PRINT(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, kBytes, nullptr, NO_EVENTS));      // note: call-failed
  PRINT(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, 64, nullptr, NO_EVENTS));         // note: call-failed
  PRINT(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, 64, ints, 2, nullptr, nullptr));  // note: call-failed
  PRINT(clEnqueueFillBuffer(cl.queue, buffer, nullptr, 4, 0, 64, NO_EVENTS));                 // note: call-failed
  // below, note: call-failed
  PRINT(clEnqueueReadBufferRect(cl.queue, buffer, CL_TRUE, nullptr, nullptr, nullptr, 0, 0, 0, 0, ints, NO_EVENTS));
  // below, note: call-failed
  PRINT(clEnqueueCopyBufferRect(cl.queue, buffer, buffer, nullptr, nullptr, nullptr, 0, 0, 0, 0, NO_EVENTS));
  PRINT(clEnqueueWriteImage(cl.queue, image, CL_TRUE, kOrigin, kOne, 0, 0, nullptr, NO_EVENTS));  // note: call-failed
  PRINT(clEnqueueUnmapMemObject(cl.queue, buffer, nullptr, NO_EVENTS));  // error: unmap-bad-pointer
  PRINT(clWaitForEvents(1, nullptr));
  PRINT(clSetMemObjectDestructorCallback(buffer, nullptr, nullptr));
  PRINT(clSetEventCallback(Gate(cl), CL_COMPLETE, nullptr, nullptr));
  PRINT(clGetMemObjectInfo(buffer, CL_MEM_FLAGS, 0, nullptr, nullptr));
  PRINT(clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, 1, ints, nullptr));
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, kBytes, nullptr, &error));        // note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, 16 * kBytes, nullptr, &error));  // note: call-failed
}

SCENARIO(null_shapes, same_output, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  cl_mem image = cl.image(1);
  PRINT(clEnqueueReadImage(cl.queue, image, CL_TRUE, nullptr, nullptr, 0, 0, ints, NO_EVENTS));  // note: call-failed
  PRINT(clEnqueueFillImage(cl.queue, image, ints, nullptr, nullptr, NO_EVENTS));                 // note: call-failed
  PRINT(clEnqueueMigrateMemObjects(cl.queue, 1, nullptr, 0, NO_EVENTS));                         // note: call-failed
  PRINT(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, nullptr, nullptr, 64, NO_EVENTS));                // note: call-failed
  PRINT(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_READ, nullptr, 64, NO_EVENTS));                // note: call-failed
  PRINT(clEnqueueSVMUnmap(cl.queue, nullptr, NO_EVENTS));                                        // note: call-failed
  PRINT(clEnqueueSVMFree(cl.queue, 1, nullptr, nullptr, nullptr, NO_EVENTS));                    // note: call-failed
  PRINT(clEnqueueNativeKernel(cl.queue, nullptr, nullptr, 0, 0, nullptr, nullptr, NO_EVENTS));
  PRINT_MADE(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, nullptr, &error));  // note: call-failed
  PRINT_MADE(clCreateImage(cl.context, 0, nullptr, nullptr, nullptr, &error));              // note: call-failed
  // below, note: call-failed
  PRINT_MADE(
      clEnqueueMapImage(cl.queue, image, CL_TRUE, CL_MAP_READ, kOrigin, kOne, nullptr, nullptr, NO_EVENTS, &error));
}

SCENARIO(contradictory_flags, same_output) {
  cl_mem buffer = cl.buffer(1, 16 * kBytes);
  const cl_buffer_region region = {0, kPage};
  PRINT_MADE(clCreateBuffer(cl.context, 0, kBytes, ints, &error));  // note: call-failed
  // below, note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, kBytes, heap_ints(0), &error));
  // below, note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, kBytes, heap_ints(0), &error));
  // below, note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 16 * kBytes, nullptr, &error));
  // below, note: call-failed
  PRINT_MADE(clCreateSubBuffer(buffer, CL_MEM_USE_HOST_PTR, CL_BUFFER_CREATE_TYPE_REGION, &region, &error));
}

// Drivers differ on which of these they refuse.
SCENARIO(zero_sizes, same_output) {
  cl_mem buffer = cl.buffer(1);
  cl_mem image = cl.image(1);
  PRINT(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, 0, ints, NO_EVENTS));
  PRINT(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, 0, ints, NO_EVENTS));
  PRINT(clEnqueueCopyBuffer(cl.queue, buffer, cl.buffer(0), 0, 0, 0, NO_EVENTS));  // maybe note: call-failed
  PRINT(clEnqueueFillBuffer(cl.queue, buffer, ints, 0, 0, 64, NO_EVENTS));         // note: call-failed
  // below, note: call-failed
  PRINT(clEnqueueReadBufferRect(cl.queue, buffer, CL_FALSE, kOrigin, kOrigin, kEmpty, 0, 0, 0, 0, ints, NO_EVENTS));
  // below, maybe note or warning: call-failed or nonportable-call
  PRINT(clEnqueueReadImage(cl.queue, image, CL_FALSE, kOrigin, kEmpty, 0, 0, ints, NO_EVENTS));
  PRINT(clWaitForEvents(0, nullptr));
  PRINT_MADE(clCreateBuffer(cl.context, 0, 0, nullptr, &error));                 // note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 0, ints, &error));  // note: call-failed
  // below, maybe note or warning: call-failed or nonportable-call
  PRINT_MADE(clEnqueueMapBuffer(cl.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 0, NO_EVENTS, &error));
}

SCENARIO(overflowing_sizes, same_output) {
  cl_mem buffer = cl.buffer(1);
  cl_mem image = cl.image(1);
  int* block = heap_ints(0);
  const cl_buffer_region region = {0, SIZE_MAX};
  PRINT(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, SIZE_MAX, block, NO_EVENTS));           // note: call-failed
  PRINT(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, SIZE_MAX / 2, kBytes, block, NO_EVENTS));  // note: call-failed
  PRINT(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, SIZE_MAX / 2, block, NO_EVENTS));      // note: call-failed
  PRINT(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, 4000 * kBytes, block, NO_EVENTS));     // note: call-failed
  PRINT(clEnqueueCopyBuffer(cl.queue, buffer, cl.buffer(0), 0, 0, SIZE_MAX, NO_EVENTS));           // note: call-failed
  PRINT(clEnqueueReadImage(cl.queue, image, CL_FALSE, kOrigin, kHuge, 0, 0, block, NO_EVENTS));    // note: call-failed
  PRINT(clEnqueueWriteImage(cl.queue, image, CL_FALSE, kOrigin, kHuge, 0, 0, block, NO_EVENTS));   // note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, 0, SIZE_MAX, nullptr, &error));                            // note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, SIZE_MAX / 2, block, &error));       // note: call-failed
  PRINT_MADE(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, SIZE_MAX - 7, block, &error));        // note: call-failed
  PRINT_MADE(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error));         // note: call-failed
  // below, note: call-failed
  PRINT_MADE(clEnqueueMapBuffer(cl.queue, buffer, CL_TRUE, CL_MAP_READ, 0, SIZE_MAX, NO_EVENTS, &error));
  CHECK(all_equal(block, 0));
}

SCENARIO(overflowing_rects_and_svm, same_output, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  const size_t tall[3] = {4, size_t{1} << 40, 1};
  // below, note: call-failed
  PRINT(clEnqueueReadBufferRect(cl.queue, buffer, CL_FALSE, kOrigin, kOrigin, tall, 0, 0, 8, 0, ints, NO_EVENTS));
  // below, note: call-failed
  PRINT(clEnqueueWriteBufferRect(cl.queue, buffer, CL_FALSE, kOrigin, kOrigin, tall, 0, 0, 8, 0, ints, NO_EVENTS));
  PRINT_MADE(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, SIZE_MAX, 0));
  PRINT_MADE(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, 0, 0));
  PRINT_MADE(clSVMAlloc(cl.context, CL_MEM_READ_WRITE, kBytes, 3));
}

SCENARIO(handles_of_another_context, same_output) {
  const Device other;
  cl_mem foreign = other.buffer(1);
  Gate foreign_gate(other);
  foreign_gate.open();
  PRINT(clEnqueueReadBuffer(cl.queue, foreign, CL_FALSE, 0, kBytes, ints, NO_EVENTS));  // note: call-failed
  PRINT(clEnqueueCopyBuffer(cl.queue, foreign, cl.buffer(0), 0, 0, 4, NO_EVENTS));      // note: call-failed
  // below, note: call-failed
  PRINT(clEnqueueWriteBuffer(cl.queue, cl.buffer(0), CL_FALSE, 0, kBytes, ints, 1, &foreign_gate.handle, nullptr));
  // below, note: call-failed
  PRINT_MADE(clEnqueueMapBuffer(cl.queue, foreign, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, &error));
  cl.finish();
  set_all(ints, 1);
}

SCENARIO(handles_of_another_kind, same_output, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  size_t pitch = 0;
  PRINT(clEnqueueReadImage(cl.queue, buffer, CL_TRUE, kOrigin, kOne, 0, 0, ints, NO_EVENTS));  // note: call-failed
  PRINT(clEnqueueReadBuffer(cl.queue, cl.image(1), CL_TRUE, 0, 4, ints, NO_EVENTS));  // warning: nonportable-call
  // below, note: call-failed
  PRINT_MADE(
      clEnqueueMapImage(cl.queue, buffer, CL_TRUE, CL_MAP_READ, kOrigin, kOne, &pitch, &pitch, NO_EVENTS, &error));
  Event marked;
  cl.marker({.done = &marked});
  PRINT(clSetUserEventStatus(marked, CL_COMPLETE));
}

SCENARIO(stale_handles, same_output, pocl_only) {
  cl_mem buffer = cl.buffer(1);
  cl.sub_buffer(buffer, 0, kPage);  // keeps the driver's object alive
  PRINT(clReleaseMemObject(buffer));
  PRINT(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, kBytes, ints, NO_EVENTS));  // error: released-object-use
  PRINT(all_equal(ints, 1));
  // below, error: released-object-use
  PRINT_MADE(clEnqueueMapBuffer(cl.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, &error));
}

SCENARIO(odd_kernel_arguments, same_output) {
  cl_kernel twice = cl.kernel(Kernel::twice);
  cl_mem buffer = cl.buffer(1);
  cl_mem none = nullptr;
  PRINT(clEnqueueNDRangeKernel(cl.queue, twice, 1, nullptr, kOne, nullptr, NO_EVENTS));  // note: call-failed
  PRINT(clSetKernelArg(twice, 0xffffffff, sizeof buffer, &buffer));
  PRINT(clSetKernelArg(twice, 0, 1, &buffer));
  PRINT(clSetKernelArg(twice, 0, sizeof none, &none));
  PRINT(clSetKernelArg(twice, 1, sizeof none, nullptr));
  PRINT(clEnqueueNDRangeKernel(cl.queue, twice, 0, nullptr, nullptr, nullptr, NO_EVENTS));  // note: call-failed
}
