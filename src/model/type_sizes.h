#pragma once

#include <cstddef>
#include <string_view>

namespace clsan::model {

// The size of a scalar or vector type of OpenCL C. Zero for any other name.
std::size_t builtin_size(std::string_view type);

// The size of a typedef, "struct NAME" or "union NAME". Zero unless `source` declares it so plainly that it is certain.
std::size_t declared_size(std::string_view source, std::string_view type);

}  // namespace clsan::model
