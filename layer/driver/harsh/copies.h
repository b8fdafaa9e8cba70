// The liberty `copies` for CL_MEM_USE_HOST_PTR: the real driver is given a copy as the host pointer, and only maps and
// unmaps move data between the two.
#pragma once

#include <memory>
#include <optional>

#include "layer/driver/call.h"
#include "model/image_layout.h"

namespace clsan::layer::harsh {

// Returns `made`, which is over the program's `host`, or else releases it for one over a copy. `layout` may be unknown.
cl_mem over_copy(cl_mem made, cl_mem_flags flags, void* host, const std::optional<model::ImageLayout>& layout,
                 const MakeObject& make);

// These need the lock.
struct Original {
  std::uintptr_t address = 0;  // zero unless it was asked for one in a copy
  std::shared_ptr<void> copy;
};
Original original_of(std::uintptr_t address);
bool any_host_pointer(Range bytes);

}  // namespace clsan::layer::harsh
