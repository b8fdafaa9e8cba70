// Calls of extension functions, whether or not the headers declare them.
#pragma once

#include "support/device.h"

inline void require_extension(const Device& cl, const char* name) {
  char names[8192] = {};
  clGetDeviceInfo(cl.device, CL_DEVICE_EXTENSIONS, sizeof names, names, nullptr);
  require(std::strstr(names, name) != nullptr, name);
}

// The arguments must have the sizes of the parameters.
template <typename Result = cl_int, typename... Arguments>
auto extension(const Device& cl, const char* name, Arguments... arguments) {
  void* function = clGetExtensionFunctionAddressForPlatform(cl.platform, name);
  CHECK(function != nullptr);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

// For an extension that the headers declare, or a function with the parameters of a core one.
#define LIKE(declared, name) \
  reinterpret_cast<decltype(&(declared))>(clGetExtensionFunctionAddressForPlatform(cl.platform, name))
