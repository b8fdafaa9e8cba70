// What an ICD loader looks for.
#include <string_view>

#include "tests/fake_driver/fake_driver.h"

CLSAN_EXPORT void* clGetExtensionFunctionAddress(const char* name) {
  const std::string_view wanted = name;
  if (wanted == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(fake::dispatch().clGetPlatformIDs);
  if (wanted == "clGetPlatformInfo") return reinterpret_cast<void*>(fake::dispatch().clGetPlatformInfo);
  return nullptr;
}
