#include "support/device.h"

#define EVENTS_OF(how) \
  (how).after ? 1 : 0, (how).after ? &(how).after : nullptr, (how).done ? &(how).done->handle : nullptr

namespace {

struct Corners {
  size_t origin[3];
  size_t region[3];

  explicit Corners(const Box& box) : origin{box.x, box.y, box.z}, region{box.width, box.height, box.depth} {}
};

// A short-lived heap block of equal ints.
struct Ints {
  int* data;

  Ints(size_t bytes, int value) : data(static_cast<int*>(std::malloc(bytes))) {
    set_all(data, value, bytes / sizeof(int));
  }
  ~Ints() { std::free(data); }
};

template <typename T>
T device_info(cl_device_id device, cl_device_info name) {
  T value{};
  clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
  return value;
}

template <typename T>
T* made(T* object) {
  CHECK(object != nullptr);
  return object;
}

}  // namespace

bool all_equal(const int* ints, int value, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (ints[i] != value) return false;
  }
  return true;
}

void set_all(int* ints, int value, size_t count) {
  for (size_t i = 0; i < count; ++i) ints[i] = value;
}

const char* source_of(Kernel kernel) {
  switch (kernel) {
    case Kernel::increment: return "kernel void run(global int* a) { a[get_global_id(0)] += 1; }";
    case Kernel::twice:
      return "kernel void run(global const int* a, global int* b) { size_t i = get_global_id(0); b[i] = 2 * a[i]; }";
    case Kernel::twice_not_const:
      return "kernel void run(global int* a, global int* b) { size_t i = get_global_id(0); b[i] = 2 * a[i]; }";
    case Kernel::set_to_nine: return "kernel void run(global int* a) { a[get_global_id(0)] = 9; }";
    case Kernel::image_to_buffer:
      return "kernel void run(read_only image2d_t a, global int* b) {"
             "  int i = get_global_id(0); b[i] = read_imageui(a, (int2)(i % 256, i / 256)).x; }";
    case Kernel::paint_nine:
      return "kernel void run(write_only image2d_t a) {"
             "  int i = get_global_id(0); write_imageui(a, (int2)(i % 256, i / 256), (uint4)(9, 0, 0, 0)); }";
    case Kernel::increment_via:
      return "kernel void run(global const ulong* a) { ((global int*)a[0])[get_global_id(0)] += 1; }";
  }
  return nullptr;
}

Event::~Event() {
  if (handle) CHECK_CL(clReleaseEvent(handle));
}

void Event::wait() const { CHECK_CL(clWaitForEvents(1, &handle)); }

cl_int Event::status() const {
  cl_int status = CL_QUEUED;
  CHECK_CL(clGetEventInfo(handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
  return status;
}

void Event::poll_until_complete() const {
  for (cl_int latest = CL_QUEUED; latest != CL_COMPLETE; usleep(100)) {
    latest = status();
    CHECK(latest >= CL_COMPLETE);
  }
}

Gate::Gate(const Device& cl) { handle = made(clCreateUserEvent(cl.context, nullptr)); }
void Gate::open() const { CHECK_CL(clSetUserEventStatus(handle, CL_COMPLETE)); }
void Gate::fail() const { CHECK_CL(clSetUserEventStatus(handle, -1)); }

Device::Device() {
  CHECK_CL(clGetPlatformIDs(1, &platform, nullptr));
  CHECK_CL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  context = made(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  queue = new_queue();
}

cl_command_queue Device::new_queue() const { return made(clCreateCommandQueue(context, device, 0, nullptr)); }

bool Device::has_out_of_order_queues() const {
  return device_info<cl_bitfield>(device, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

cl_command_queue Device::out_of_order_queue() const {
  require(has_out_of_order_queues(), "out-of-order queues");
  const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  return made(clCreateCommandQueueWithProperties(context, device, properties, nullptr));
}

cl_mem Device::buffer(int value, size_t bytes, cl_mem_flags flags) const {
  return made(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, bytes, Ints(bytes, value).data, nullptr));
}

cl_mem Device::blank_buffer(size_t bytes, cl_mem_flags flags) const {
  return made(clCreateBuffer(context, flags, bytes, nullptr, nullptr));
}

cl_mem Device::buffer_over(void* host, size_t bytes) const {
  return made(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, host, nullptr));
}

cl_mem Device::sub_buffer(cl_mem parent, size_t offset, size_t bytes) {
  const cl_buffer_region region = {offset, bytes};
  return made(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
}

cl_mem Device::image(int value) const {
  return image(CL_MEM_COPY_HOST_PTR, {CL_MEM_OBJECT_IMAGE2D, kSide, kSide}, Ints(kBytes, value).data);
}

cl_mem Device::image(cl_mem_flags flags, const cl_image_desc& shape, void* host) const {
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  require(device_info<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT), "images");
  return made(clCreateImage(context, flags, &format, &shape, host, nullptr));
}

cl_mem Device::image_over(cl_mem buffer, size_t pixels) const {
  cl_image_desc shape = {CL_MEM_OBJECT_IMAGE1D_BUFFER, pixels};
  shape.buffer = buffer;
  return image(0, shape);
}

void Device::read(cl_mem from, void* to, const How& how) const {
  CHECK_CL(clEnqueueReadBuffer(queue_of(how), from, CL_TRUE, how.offset, how.bytes, to, EVENTS_OF(how)));
}

void Device::start_read(cl_mem from, void* to, const How& how) const {
  CHECK_CL(clEnqueueReadBuffer(queue_of(how), from, CL_FALSE, how.offset, how.bytes, to, EVENTS_OF(how)));
}

void Device::write(cl_mem to, const void* from, const How& how) const {
  CHECK_CL(clEnqueueWriteBuffer(queue_of(how), to, CL_TRUE, how.offset, how.bytes, from, EVENTS_OF(how)));
}

void Device::start_write(cl_mem to, const void* from, const How& how) const {
  CHECK_CL(clEnqueueWriteBuffer(queue_of(how), to, CL_FALSE, how.offset, how.bytes, from, EVENTS_OF(how)));
}

void Device::start_fill(cl_mem to, int value, const How& how) const {
  CHECK_CL(clEnqueueFillBuffer(queue_of(how), to, &value, sizeof value, how.offset, how.bytes, EVENTS_OF(how)));
}

void Device::start_copy(cl_mem from, cl_mem to, const How& how) const {
  CHECK_CL(clEnqueueCopyBuffer(queue_of(how), from, to, how.offset, how.offset, how.bytes, EVENTS_OF(how)));
}

int* Device::map(cl_mem buffer, cl_map_flags flags, const How& how) const {
  return static_cast<int*>(
      made(clEnqueueMapBuffer(queue_of(how), buffer, CL_TRUE, flags, how.offset, how.bytes, EVENTS_OF(how), nullptr)));
}

int* Device::start_map(cl_mem buffer, cl_map_flags flags, const How& how) const {
  return static_cast<int*>(
      made(clEnqueueMapBuffer(queue_of(how), buffer, CL_FALSE, flags, how.offset, how.bytes, EVENTS_OF(how), nullptr)));
}

void Device::start_unmap(cl_mem object, void* mapped, const How& how) const {
  CHECK_CL(clEnqueueUnmapMemObject(queue_of(how), object, mapped, EVENTS_OF(how)));
}

void Device::start_read_rect(cl_mem from, void* to, const Box& box, Pitches host, const How& how) const {
  const Corners at(box);
  CHECK_CL(clEnqueueReadBufferRect(queue_of(how), from, CL_FALSE, at.origin, at.origin, at.region, kRow, host.slice,
                                   host.row, host.slice, to, EVENTS_OF(how)));
}

void Device::start_write_rect(cl_mem to, const void* from, const Box& box, Pitches host, const How& how) const {
  const Corners at(box);
  CHECK_CL(clEnqueueWriteBufferRect(queue_of(how), to, CL_FALSE, at.origin, at.origin, at.region, kRow, host.slice,
                                    host.row, host.slice, from, EVENTS_OF(how)));
}

void Device::start_read_image(cl_mem from, void* to, const Box& box, Pitches host, const How& how) const {
  const Corners at(box);
  CHECK_CL(clEnqueueReadImage(queue_of(how), from, CL_FALSE, at.origin, at.region, host.row, host.slice, to,
                              EVENTS_OF(how)));
}

void Device::start_write_image(cl_mem to, const void* from, const Box& box, Pitches host, const How& how) const {
  const Corners at(box);
  CHECK_CL(clEnqueueWriteImage(queue_of(how), to, CL_FALSE, at.origin, at.region, host.row, host.slice, from,
                               EVENTS_OF(how)));
}

void Device::start_fill_image(cl_mem to, int value, const Box& box, const How& how) const {
  const Corners at(box);
  const int colour[4] = {value, 0, 0, 0};
  CHECK_CL(clEnqueueFillImage(queue_of(how), to, colour, at.origin, at.region, EVENTS_OF(how)));
}

MappedImage Device::map_image(cl_mem image, cl_map_flags flags, const Box& box, cl_bool blocking) const {
  const Corners at(box);
  MappedImage mapped;
  mapped.start =
      static_cast<char*>(made(clEnqueueMapImage(queue, image, blocking, flags, at.origin, at.region, &mapped.pitch.row,
                                                &mapped.pitch.slice, NO_EVENTS, nullptr)));
  return mapped;
}

bool Device::has_system_svm() const {
  return device_info<cl_bitfield>(device, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
}

int* Device::svm(cl_svm_mem_flags flags, size_t bytes) const {
  cl_bitfield needed = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  if (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) needed |= CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
  if (flags & CL_MEM_SVM_ATOMICS) needed |= CL_DEVICE_SVM_ATOMICS;
  require((device_info<cl_bitfield>(device, CL_DEVICE_SVM_CAPABILITIES) & needed) == needed, "this kind of SVM");
  return static_cast<int*>(made(clSVMAlloc(context, CL_MEM_READ_WRITE | flags, bytes, 0)));
}

void Device::svm_map(void* svm, cl_map_flags flags, const How& how, cl_bool blocking) const {
  CHECK_CL(clEnqueueSVMMap(queue_of(how), blocking, flags, svm, how.bytes, EVENTS_OF(how)));
}

void Device::start_svm_unmap(void* svm, const How& how) const {
  CHECK_CL(clEnqueueSVMUnmap(queue_of(how), svm, EVENTS_OF(how)));
}

void Device::start_svm_fill(void* to, int value, const How& how) const {
  CHECK_CL(clEnqueueSVMMemFill(queue_of(how), to, &value, sizeof value, how.bytes, EVENTS_OF(how)));
}

void Device::start_svm_copy(const void* from, void* to, const How& how) const {
  CHECK_CL(clEnqueueSVMMemcpy(queue_of(how), CL_FALSE, to, from, how.bytes, EVENTS_OF(how)));
}

void Device::start_svm_free(void* svm, const How& how) const {
  CHECK_CL(clEnqueueSVMFree(queue_of(how), 1, &svm, nullptr, nullptr, EVENTS_OF(how)));
}

cl_program Device::build(Kernel which, const char* options) const {
  const char* source = source_of(which);
  cl_program program = made(clCreateProgramWithSource(context, 1, &source, nullptr, nullptr));
  CHECK_CL(clBuildProgram(program, 1, &device, options, nullptr, nullptr));
  return program;
}

cl_kernel Device::kernel(Kernel which) const { return made(clCreateKernel(build(which), "run", nullptr)); }

cl_kernel Device::kernel(Kernel which, cl_mem a, cl_mem b) const {
  cl_kernel ready = kernel(which);
  CHECK_CL(clSetKernelArg(ready, 0, sizeof a, &a));
  if (b) CHECK_CL(clSetKernelArg(ready, 1, sizeof b, &b));
  return ready;
}

cl_kernel Device::svm_kernel(Kernel which, const void* a, const void* b) const {
  cl_kernel ready = kernel(which);
  CHECK_CL(clSetKernelArgSVMPointer(ready, 0, a));
  if (b) CHECK_CL(clSetKernelArgSVMPointer(ready, 1, b));
  return ready;
}

void Device::launch(cl_kernel kernel, const How& how) const {
  const size_t items = how.bytes / sizeof(int);
  const size_t group = 16;  // PoCL compiles once for each group size
  CHECK_CL(clEnqueueNDRangeKernel(queue_of(how), kernel, 1, nullptr, &items, &group, EVENTS_OF(how)));
}

void Device::start_native(void(CL_CALLBACK* body)(void*), void* argument, const How& how) const {
  require(device_info<cl_bitfield>(device, CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL, "native kernels");
  CHECK_CL(clEnqueueNativeKernel(queue_of(how), body, &argument, sizeof argument, 0, nullptr, nullptr, EVENTS_OF(how)));
}

void Device::marker(const How& how) const { CHECK_CL(clEnqueueMarkerWithWaitList(queue_of(how), EVENTS_OF(how))); }
void Device::barrier(const How& how) const { CHECK_CL(clEnqueueBarrierWithWaitList(queue_of(how), EVENTS_OF(how))); }

void Device::finish(cl_command_queue on) const {
  // rusticl 22.3 returns early from a clFinish that has nothing to flush.
  marker({.on = on});
  CHECK_CL(clFinish(on ? on : queue));
}

void Device::dawdle(cl_command_queue on) const {
  CHECK_CL(clFlush(on ? on : queue));
  usleep(30'000);
}

bool Device::holds(cl_mem buffer, int value, size_t offset, size_t bytes) const {
  const Ints copy(bytes, ~value);
  read(buffer, copy.data, {.offset = offset, .bytes = bytes});
  return all_equal(copy.data, value, bytes / sizeof(int));
}

bool Device::image_holds(cl_mem image, int value, const Box& box) const {
  const size_t pixels = box.width * box.height * box.depth;
  const Ints copy(pixels * sizeof(int), ~value);
  start_read_image(image, copy.data, box);
  finish();
  return all_equal(copy.data, value, pixels);
}

bool Device::svm_holds(const int* svm, int value) const {
  const Ints copy(kBytes, ~value);
  CHECK_CL(clEnqueueSVMMemcpy(queue, CL_TRUE, copy.data, svm, kBytes, NO_EVENTS));
  return all_equal(copy.data, value);
}
