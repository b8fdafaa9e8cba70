#include "loaders/counted_calls.h"

namespace {

constexpr size_t kCount = 50'000;
int source[kCount];
int results[kCount];

}  // namespace

void make_counted_calls(const cl_icd_dispatch& functions) {
  int calls = 0;
  const auto api = [&] {
    ++calls;
    return &functions;
  };

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  char name[256] = {};
  CHECK_CL(api()->clGetPlatformIDs(1, &platform, nullptr));
  CHECK_CL(api()->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  CHECK_CL(api()->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, nullptr));
  CHECK(api()->clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunctionEXT") == nullptr);
  cl_context context = api()->clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = api()->clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem buffer = api()->clCreateBuffer(context, 0, sizeof source, nullptr, nullptr);

  for (int round = 1; round <= 3; ++round) {
    source[kCount / 2] = round;
    cl_event fetched = nullptr;
    CHECK_CL(api()->clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof source, source, NO_EVENTS));
    CHECK_CL(api()->clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof results, results, 0, nullptr, &fetched));
    CHECK_CL(api()->clWaitForEvents(1, &fetched));
    CHECK_CL(api()->clReleaseEvent(fetched));
    CHECK(results[kCount / 2] == round);
  }

  void* mapped = api()->clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, sizeof source, NO_EVENTS, nullptr);
  CHECK_CL(api()->clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
  results[0] = *static_cast<int*>(mapped);  // error: use-after-unmap

  CHECK_CL(api()->clFinish(queue));
  CHECK_CL(api()->clReleaseMemObject(buffer));
  CHECK_CL(api()->clReleaseCommandQueue(queue));
  CHECK_CL(api()->clReleaseContext(context));
  std::printf("device: %s\ncalls: %d\n", name, calls);
  std::fflush(stdout);
}
