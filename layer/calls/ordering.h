#pragma once

#include "layer/command/enqueue.h"

namespace clsan::layer {

using ShareFunction = cl_int (*)(cl_command_queue, cl_uint, const cl_mem*, cl_uint, const cl_event*, cl_event*);

void check_migration(Request& request, std::size_t count, cl_mem_migration_flags flags);

// Acquires or releases objects that another API shares.
cl_int enqueue_sharing(ShareFunction function, cl_command_queue queue, cl_uint object_count, const cl_mem* objects,
                       Events events);

}  // namespace clsan::layer
