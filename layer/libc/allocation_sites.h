// Where the program allocated its heap blocks, for findings to show. Nothing here needs a lock.
//
// Unwinding costs a hundred times what malloc does. So a site is known only while few blocks of its size have been
// made, and only from a thread's first OpenCL call on.
#pragma once

#include "base/range.h"
#include "report/finding.h"

namespace clsan::layer {

void note_allocation(Range block);

// Zero if it is not known. Not under the checker's lock.
report::StackId allocation_site(Range block);

}  // namespace clsan::layer
