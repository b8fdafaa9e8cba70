#pragma once

#include <functional>

#include "layer/driver/opencl.h"

namespace clsan::layer {

// Asks the driver for the object, with these flags and this host pointer.
using MakeObject = std::function<cl_mem(cl_mem_flags, void*, cl_int*)>;

// `plain` is false if properties or an extension may give the buffer memory or contents of their own.
cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host, bool plain, cl_int* status,
                     const MakeObject& make);

}  // namespace clsan::layer
