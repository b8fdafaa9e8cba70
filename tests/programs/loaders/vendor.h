// Direct access to the driver that OCL_ICD_VENDORS names, past any loader.
#pragma once

#include <CL/cl_icd.h>
#include <dlfcn.h>

#include "support/opencl.h"

// Every handle of an installable driver starts with a pointer to its functions.
inline const cl_icd_dispatch& dispatch_of(const void* handle) {
  return **static_cast<const cl_icd_dispatch* const*>(handle);
}

inline cl_platform_id open_vendor_platform() {
  const char* description = std::getenv("OCL_ICD_VENDORS");
  std::FILE* file = description ? std::fopen(description, "r") : nullptr;
  char library[512] = {};
  CHECK(file && std::fscanf(file, "%511s", library) == 1);
  std::fclose(file);
  void* vendor = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  CHECK(vendor != nullptr);
  const auto find = reinterpret_cast<void* (*)(const char*)>(dlsym(vendor, "clGetExtensionFunctionAddress"));
  cl_platform_id platform = nullptr;
  CHECK_CL(reinterpret_cast<decltype(&clIcdGetPlatformIDsKHR)>(find("clIcdGetPlatformIDsKHR"))(1, &platform, nullptr));
  return platform;
}

// What a loader puts in the one slot of a dispatch table that has no handle to go by.
inline cl_int get_vendor_platform(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  static cl_platform_id platform = open_vendor_platform();
  if (platforms && room > 0) *platforms = platform;
  if (count) *count = 1;
  return CL_SUCCESS;
}
