#include "generator/device.h"

#include <algorithm>
#include <array>
#include <vector>

namespace {

using Text = std::array<char, 1024>;

struct Fault {
  std::string_view platform;  // the start of its name
  Feature feature;
};

// What drivers get wrong with no checker loaded. README.md says how.
constexpr Fault kFaults[] = {
    {"Intel", Feature::chained_writes},
    {"Intel", Feature::sub_buffer_fills},
    {"NVIDIA", Feature::chained_writes},
    {"NVIDIA", Feature::whole_sub_buffers},
    {"Portable Computing Language", Feature::stacked_barriers},
    {"Portable Computing Language", Feature::sub_buffers_anywhere},
    {"rusticl", Feature::batched_waits},
    {"rusticl", Feature::early_unmaps},
    {"rusticl", Feature::finish_after_flush},
    {"rusticl", Feature::images},
    {"rusticl", Feature::threads},
};

// tests/fake_driver/kernel_code.h has the same in C++.
const char* source = R"(
kernel void add_to_bytes(global uchar* bytes, uint start, uint count, uint amount) {
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) bytes[start + i] += amount;
}
kernel void xor_bytes(global const uchar* from, global uchar* to, uint from_start, uint to_start, uint count) {
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) to[to_start + i] ^= from[from_start + i];
})";

cl_device_id gpu_or_any_device() {
  cl_uint count = 0;
  CHECK_CL(clGetPlatformIDs(0, nullptr, &count));
  std::vector<cl_platform_id> platforms(count);
  CHECK_CL(clGetPlatformIDs(count, platforms.data(), nullptr));
  for (const cl_device_type type : std::initializer_list<cl_device_type>{CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL}) {
    for (cl_platform_id platform : platforms) {
      cl_device_id device = nullptr;
      if (clGetDeviceIDs(platform, type, 1, &device, nullptr) == CL_SUCCESS) return device;
    }
  }
  report::fail("there is no OpenCL device");
}

template <typename T>
T info(cl_device_id device, cl_device_info name) {
  T value{};
  CHECK_CL(clGetDeviceInfo(device, name, sizeof value, &value, nullptr));
  return value;
}

std::string platform_name(cl_device_id device) {
  Text name{};
  CHECK_CL(clGetPlatformInfo(info<cl_platform_id>(device, CL_DEVICE_PLATFORM), CL_PLATFORM_NAME, name.size(),
                             name.data(), nullptr));
  return name.data();
}

}  // namespace

Device::Device(Features unwanted) : missing(unwanted), id(gpu_or_any_device()) {
  name = info<Text>(id, CL_DEVICE_NAME).data();
  // No less than the common drivers ask for, so that a seed is the same program on each.
  sub_buffer_alignment = std::max<size_t>(512, info<cl_uint>(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
  const auto needs = [&](Feature feature, bool present) {
    if (!present) missing.set(static_cast<size_t>(feature));
  };
  needs(Feature::images, info<cl_bool>(id, CL_DEVICE_IMAGE_SUPPORT));
  needs(Feature::native_kernels, info<cl_bitfield>(id, CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL);
  needs(Feature::out_of_order,
        info<cl_bitfield>(id, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  for (const Fault& fault : kFaults) needs(fault.feature, !platform_name(id).starts_with(fault.platform));

  cl_int status = CL_SUCCESS;
  context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, &status);
  report::check(status, "clCreateContext");
  program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  report::check(status, "clCreateProgramWithSource");
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
}

Device::~Device() {
  clReleaseProgram(program);
  clReleaseContext(context);
}
