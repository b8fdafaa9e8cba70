#pragma once

#include "layer/driver/opencl.h"

namespace clsan::layer {

// Records a queue that the driver has made, if it has.
cl_command_queue note_queue(cl_command_queue queue, cl_context context, const cl_properties* properties);

}  // namespace clsan::layer
