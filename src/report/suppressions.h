#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/frame_pattern.h"
#include "report/resolved.h"

namespace clsan::report {

struct Suppression {
  bool matches(std::string_view finding_rule, const Frames& stack) const;

  std::string file;
  int line = 0;
  std::string pattern;  // as written
  std::string rule;
  FramePattern where;
  std::uint64_t hits = 0;
};

// Bad lines and unreadable files are left out and added to `problems`.
std::vector<Suppression> read_suppressions(std::span<const std::string> paths,
                                           std::span<const std::string_view> rule_names,
                                           std::vector<std::string>& problems);

// The index of the first line that matches any of the sides.
std::optional<std::size_t> first_match(std::span<const Suppression> lines, std::string_view rule,
                                       std::span<const ResolvedSide> sides);

}  // namespace clsan::report
