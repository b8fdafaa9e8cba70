#pragma once

#include <cstdint>
#include <vector>

#include "report/finding.h"

// What the process asked of OpenCL last, for the report of a crash. Lock-free.
namespace clsan::report {

// `name` lives for good, and `step` grows from call to call.
void note_call(const char* name, StackId stack, std::uint64_t step);

// Latest first.
std::vector<Side> last_calls();

}  // namespace clsan::report
