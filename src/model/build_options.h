#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clsan::model {

// The options of a build, a compilation or a link.
struct BuildOptions {
  explicit BuildOptions(std::string_view options);

  std::string definitions;  // one #define line for each -D
  std::vector<std::string> include_folders;
  std::vector<std::string> others;
};

}  // namespace clsan::model
