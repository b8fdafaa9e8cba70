#pragma once

#include "layer/driver/call.h"

namespace clsan::layer {

// `plain` is false if properties or an extension may give the buffer memory or contents of their own.
cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host, bool plain, cl_int* status,
                     const MakeObject& make);

}  // namespace clsan::layer
