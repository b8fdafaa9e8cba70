#pragma once

#include <string>
#include <string_view>

namespace clsan::model {

// One #define line for each -D among a program's build options.
std::string macros_defined_by(std::string_view options);

}  // namespace clsan::model
