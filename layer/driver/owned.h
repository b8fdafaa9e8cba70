#pragma once

#include <memory>

#include "layer/driver/opencl.h"

namespace clsan::layer {

// clsan's own driver objects. One may be dropped anywhere, under the checker's lock too: the driver gets the release
// only from a ReleaseDropped.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

// Each takes over one reference, from the driver of the running call. Null for null.
Owned<cl_command_queue> own(cl_command_queue handle);
Owned<cl_kernel> own(cl_kernel handle);
Owned<cl_mem> own(cl_mem handle);
Owned<cl_program> own(cl_program handle);

// At the end of a call, so that nothing of clsan's keeps a context alive that the program has let go.
struct ReleaseDropped {
  ~ReleaseDropped();
};

}  // namespace clsan::layer
