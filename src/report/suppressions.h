#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/frame.h"

namespace clsan::report {

struct Suppression {
  enum class Field { any, function, file, module };

  bool matches(std::string_view finding_rule, const Frames& stack) const;

  std::string file;
  int line = 0;
  std::string pattern;  // as written
  std::string rule;
  Field field = Field::any;
  std::string glob;
  std::uint64_t hits = 0;
};

// Bad lines and unreadable files are left out and added to `problems`.
std::vector<Suppression> read_suppressions(std::span<const std::string> paths,
                                           std::span<const std::string_view> rule_names,
                                           std::vector<std::string>& problems);

}  // namespace clsan::report
