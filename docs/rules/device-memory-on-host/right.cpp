#include "../example.h"

// After example.h, which chooses the version.
#include <CL/cl_ext.h>

template <typename Function>
Function find(const Example& cl, const char* name) {
  cl_platform_id platform = nullptr;
  clGetDeviceInfo(cl.device, CL_DEVICE_PLATFORM, sizeof platform, &platform, nullptr);
  if (void* found = clGetExtensionFunctionAddressForPlatform(platform, name)) return reinterpret_cast<Function>(found);
  std::fputs("this device has no USM\n", stderr);
  std::exit(77);
}

int main() {
  Example cl;
  const auto allocate = find<clSharedMemAllocINTEL_fn>(cl, "clSharedMemAllocINTEL");
  const auto fill = find<clEnqueueMemFillINTEL_fn>(cl, "clEnqueueMemFillINTEL");
  int* data = static_cast<int*>(allocate(cl.context, cl.device, nullptr, kBytes, 0, nullptr));
  const int seven = 7;
  fill(cl.queue, data, &seven, sizeof seven, kBytes, NO_EVENTS);
  clFinish(cl.queue);
  show(data[kCount / 2]);
}
