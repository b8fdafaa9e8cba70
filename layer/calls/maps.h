#pragma once

#include "layer/command/request.h"

namespace clsan::layer {

// Makes a map of the one access that `request` has, if it has one.
void describe_map(Request& request, cl_map_flags flags);

// `object` is null if clsan does not know it.
void describe_unmap(Request& request, const model::ObjectPtr& object, const void* pointer);

}  // namespace clsan::layer
