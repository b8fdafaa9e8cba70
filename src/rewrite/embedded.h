// Files that are built into the program, so that it works wherever it is moved.
#pragma once

#include <string_view>

namespace clsan::rewrite {

extern const std::string_view kChecks;         // checks.cl
extern const std::string_view kDefaultHeader;  // Clang's opencl-c-base.h

}  // namespace clsan::rewrite
