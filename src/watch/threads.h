#pragma once

#include <cstdint>

#include "base/range.h"
#include "watch/pages.h"

namespace clsan::watch {

int thread_id();
void forget_thread_id_after_fork();

// The calling thread's stack.
Range own_stack();

// Whether the area may be some thread's or fibre's stack. No handler can run on a guarded stack.
bool may_be_stack(const Area& area);

bool being_debugged();

}  // namespace clsan::watch
