#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "report/finding.h"
#include "report/frame_pattern.h"
#include "report/liberties.h"

namespace clsan::report {

struct Options {
  std::string log_dir;
  std::optional<Severity> fail_on = Severity::error;  // empty: never
  int exitcode = 66;
  bool halt_on_error = false;
  bool quiet = false;
  bool kernels = false;
  std::string kernel_cache;
  double kernel_timeout = 60;
  Liberties harsh;
  std::string bisect_dir;
  bool sampling = true;
  bool watch_host = true;
  bool watchpoints = true;
  int watchpoints_per_site = 48;
  int max_steps = 2048;
  int host_ptr_aliases = 4;
  int max_guards = 8192;
  bool guard_host_ptr = false;
  bool self_check = false;
  double hang_timeout = 0;
  std::vector<std::string> suppressions;
  std::vector<FramePattern> wrappers;
  std::map<std::string, std::optional<Severity>, std::less<>> rule_severity;  // empty value: off
};

// A row of the table of options. The field's type is the option's type, and its initialiser the default.
struct OptionInfo {
  std::string_view name;
  std::variant<bool Options::*, int Options::*, double Options::*, std::string Options::*,
               std::vector<std::string> Options::*, std::vector<FramePattern> Options::*,
               std::optional<Severity> Options::*, Liberties Options::*>
      field;
  std::string_view help;
  int maximum = 1'000'000'000;  // of a number
};

std::span<const OptionInfo> option_table();

std::string_view name_of(Severity severity);
std::string text_of(Liberties liberties);
std::optional<Severity> severity_named(std::string_view name);

struct ParsedOptions {
  Options options;
  std::vector<std::string> problems;
};

// The name of an option, and a value for it.
using Assignments = std::vector<std::pair<std::string, std::string>>;

// `flags` come from the command line, and win over the text.
ParsedOptions parse_options(std::string_view text, std::span<const std::string_view> rule_names,
                            const Assignments& flags = {});

// What it takes to get from the defaults to `options`, or with `all`, every value.
Assignments assignments_of(const Options& options, bool all);

// A value for CLSAN_OPTIONS that gives these options in any folder.
std::string options_text(const Options& options);

}  // namespace clsan::report
