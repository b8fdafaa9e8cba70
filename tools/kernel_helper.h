#pragma once

#include <filesystem>
#include <string>

namespace clsan::command {

// What `kernels=1` lacks beside `library` and how to get it, or nothing. It is cheap enough for every run.
std::string kernel_helper_problem(const std::filesystem::path& library);

}  // namespace clsan::command
