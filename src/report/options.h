#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/finding.h"

namespace clsan::report {

struct Options {
  std::string log_dir;
  std::optional<Severity> fail_on = Severity::error;  // empty: never
  int exitcode = 66;
  bool halt_on_error = false;
  bool quiet = false;
  bool watch_host = true;
  bool watchpoints = true;
  int host_ptr_aliases = 4;
  int max_guards = 8192;
  double hang_timeout = 0;
  std::vector<std::string> suppressions;
  std::map<std::string, std::optional<Severity>, std::less<>> rule_severity;  // empty value: off
};

struct ParsedOptions {
  Options options;
  std::vector<std::string> problems;
};

ParsedOptions parse_options(std::string_view text, std::span<const std::string_view> rule_names);

}  // namespace clsan::report
