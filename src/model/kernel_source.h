#pragma once

#include <string_view>
#include <vector>

namespace clsan::model {

// What the text of a kernel shows about one of its pointer parameters.
enum class PointerUse { unclear, unused, only_loads, only_stores };

struct ParameterUse {
  PointerUse use = PointerUse::unclear;
  bool plainly_stored = false;  // a statement stores through it, and through no other pointer
};

// One entry per parameter of the kernel, or none if its definition is not plainly in `source`.
// Pointers derived from a parameter count as that parameter, also in the functions that they are passed to.
// Macros from included files are out of sight. They can add parameters, so compare the count with the driver's.
std::vector<ParameterUse> scan_pointer_uses(std::string_view source, std::string_view kernel_name);

}  // namespace clsan::model
