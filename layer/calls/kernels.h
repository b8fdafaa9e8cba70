#pragma once

#include "layer/command/request.h"
#include "layer/kernels/kernel.h"

namespace clsan::layer {

// Adds the accesses of a launch with the kernel's present arguments.
void describe_launch(Request& request, const Kernel& kernel, const Grid& grid);
// The same in a command buffer, where no twin takes its place.
void describe_recorded_launch(Request& request, cl_kernel handle);

}  // namespace clsan::layer
