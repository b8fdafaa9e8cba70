#pragma once

#include <string>

namespace clsan::report {

// The qualified name of the function behind a symbol: no return type, parameters or suffix such as ".cold". So it is
// the same at every level of optimisation, and what a user would write in a suppression.
std::string function_name(const char* symbol);

}  // namespace clsan::report
