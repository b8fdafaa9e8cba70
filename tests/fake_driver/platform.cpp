// The one platform, its one device, and contexts.
#include "tests/fake_driver/calls.h"
#include "tests/fake_driver/script.h"

namespace fake {
namespace {

using std::size_t;
using Notify = void (*)(const char*, const void*, size_t, void*);

constexpr const char* kVersion = "OpenCL 1.2 fake";

cl_platform_id the_platform() {
  static _cl_platform_id platform;
  return &platform;
}

cl_device_type device_type() { return settings().cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU; }

bool has_device(cl_device_type type) { return type & (device_type() | CL_DEVICE_TYPE_DEFAULT); }

template <class Handle>
cl_int list_one(Handle handle, cl_uint room, Handle* handles, cl_uint* count) {
  if (handles ? room == 0 : !count) return CL_INVALID_VALUE;
  if (handles) *handles = handle;
  if (count) *count = 1;
  return CL_SUCCESS;
}

cl_int get_platforms(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return list_one(the_platform(), room, platforms, count);
}

cl_int get_devices(cl_platform_id, cl_device_type type, cl_uint room, cl_device_id* devices, cl_uint* count) {
  return has_device(type) ? list_one(the_device(), room, devices, count) : CL_DEVICE_NOT_FOUND;
}

cl_int get_platform_info(cl_platform_id, cl_platform_info name, size_t room, void* value, size_t* size_ret) {
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
    case CL_PLATFORM_ICD_SUFFIX_KHR: return answer.text("fake");
    case CL_PLATFORM_PROFILE: return answer.text("FULL_PROFILE");
    case CL_PLATFORM_VERSION: return answer.text(kVersion);
    case CL_PLATFORM_EXTENSIONS: return answer.text("cl_khr_icd");
    default: return CL_INVALID_VALUE;
  }
}

cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room, void* value, size_t* size_ret) {
  if (!device) return CL_INVALID_DEVICE;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_DEVICE_NAME: return answer.text(settings().cpu ? "fake CPU" : "fake GPU");
    case CL_DEVICE_VENDOR: return answer.text("fake");
    case CL_DEVICE_VERSION: return answer.text(kVersion);
    case CL_DEVICE_EXTENSIONS: return answer.text("");
    case CL_DEVICE_TYPE: return answer.of(device_type());
    case CL_DEVICE_VENDOR_ID: return answer.of(settings().vendor_id);
    case CL_DEVICE_PLATFORM: return answer.of(the_platform());
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_IMAGE_SUPPORT: return answer.of<cl_bool>(CL_TRUE);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return answer.of<cl_bool>(settings().cpu);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return answer.of<cl_uint>(kSubBufferAlignment * 8);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return answer.of<cl_ulong>(kLargestObject);
    case CL_DEVICE_QUEUE_PROPERTIES: return answer.of<cl_bitfield>(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    case CL_DEVICE_EXECUTION_CAPABILITIES: return answer.of<cl_bitfield>(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL);
    default: return CL_INVALID_VALUE;
  }
}

cl_context create_context(const cl_context_properties*, cl_uint count, const cl_device_id* devices, Notify, void*,
                          cl_int* status) {
  if (count == 0 || !devices) return not_made(CL_INVALID_VALUE, status);
  return made(new _cl_context, status);
}

cl_context create_context_from_type(const cl_context_properties*, cl_device_type type, Notify, void*, cl_int* status) {
  return has_device(type) ? made(new _cl_context, status) : not_made(CL_DEVICE_NOT_FOUND, status);
}

cl_int get_context_info(cl_context context, cl_context_info name, size_t room, void* value, size_t* size_ret) {
  if (!context) return CL_INVALID_CONTEXT;
  const Answer answer{room, value, size_ret};
  switch (name) {
    case CL_CONTEXT_DEVICES: return answer.of(the_device());
    case CL_CONTEXT_NUM_DEVICES: return answer.of<cl_uint>(1);
    case CL_CONTEXT_REFERENCE_COUNT: return answer.of(context->references.load());
    default: return CL_INVALID_VALUE;
  }
}

}  // namespace

cl_device_id the_device() {
  static _cl_device_id device;
  return &device;
}

void add_platform(cl_icd_dispatch& table) {
  table.clGetPlatformIDs = get_platforms;
  table.clGetPlatformInfo = get_platform_info;
  table.clGetDeviceIDs = get_devices;
  table.clGetDeviceInfo = get_device_info;
  table.clRetainDevice = table.clReleaseDevice = [](cl_device_id) { return CL_SUCCESS; };
  table.clCreateContext = create_context;
  table.clCreateContextFromType = create_context_from_type;
  table.clGetContextInfo = get_context_info;
  table.clRetainContext = retain<_cl_context, CL_INVALID_CONTEXT>;
  table.clReleaseContext = release<_cl_context, CL_INVALID_CONTEXT>;
}

}  // namespace fake
