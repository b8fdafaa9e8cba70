// Stands for a preloaded library of the user's own: it wraps one OpenCL call and says so on standard output.
#include <dlfcn.h>

#include "support/opencl.h"

cl_int clFinish(cl_command_queue queue) {
  std::puts("the user's preload saw clFinish");
  return reinterpret_cast<decltype(&clFinish)>(dlsym(RTLD_NEXT, "clFinish"))(queue);
}
