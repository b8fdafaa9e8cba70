#pragma once

#include "report/finding.h"
#include "report/frame.h"

namespace clsan::report {

// Short and valid UTF-8, so that the log holds exactly what the fingerprint was made from.
Frame kernel_frame(const KernelLine& line);

// The kernel's frame, or null. It is the innermost, and is never a site or a place.
inline const Frame* kernel_frame_of(const Frames& frames) {
  return !frames.empty() && frames.front().kernel ? &frames.front() : nullptr;
}

}  // namespace clsan::report
