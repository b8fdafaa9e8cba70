#pragma once

#include "layer/command/request.h"
#include "layer/kernels/kernel.h"

namespace clsan::layer {

cl_int set_usm_argument(Kernel::Argument::SetPointer real, cl_kernel handle, cl_uint index, const void* pointer);

// The others need the lock.

// Null for one that clsan does not know.
Kernel* find_kernel(cl_kernel handle);

// Adds the accesses of a launch with the kernel's present arguments.
void describe_launch(Request& request, const Kernel& kernel, const Grid& grid);

// For the copy of a kernel that a command buffer keeps.
void change_argument(Kernel& kernel, cl_uint index, std::string_view value);
void change_svm_argument(Kernel& kernel, cl_uint index, const void* pointer);
void change_exec_info(Kernel& kernel, cl_kernel_exec_info name, std::string_view value);

}  // namespace clsan::layer
