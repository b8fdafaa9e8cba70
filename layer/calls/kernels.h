#pragma once

#include "layer/command/request.h"

namespace clsan::layer {

// Adds the accesses of a launch with the kernel's present arguments.
void describe_launch(Request& request, cl_kernel kernel);

}  // namespace clsan::layer
