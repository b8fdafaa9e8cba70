#pragma once

// What the libc hooks tell the checker. The filters keep all other memory off these slow paths.
#include "watch/page_filter.h"

namespace clsan::layer {

inline constinit watch::PageFilter program_memory;  // that OpenCL has been given
inline constinit watch::PageFilter view_memory;

enum class Ending { free, realloc, munmap, mremap };
void memory_ending(Range bytes, Ending how);

// The program changes the protection or contents of pages behind clsan's back.
void pages_taken_over(Range pages);

void judge_library_access(const char* function, Range bytes, bool store);

// A library call is about to load or store for the program. The kernel cannot be stopped by a guard and then go on.
inline void library_access(const char* function, Range bytes, bool store) {
  if (program_memory.may_overlap(bytes) || view_memory.may_overlap(bytes)) judge_library_access(function, bytes, store);
}

}  // namespace clsan::layer
