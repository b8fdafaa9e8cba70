#pragma once

#include <string>
#include <string_view>

#include "report/options.h"

// What a program needs in order to run under clsan. Both ways of starting one, and `clsan env`, get it from here.
namespace clsan::command {

using Variables = report::Assignments;

// The dynamic loader splits LD_PRELOAD at spaces and colons, expands `$`, and has no quoting.
bool can_be_preloaded(std::string_view path);

// The variables that load `library`, with the user's own entries kept.
Variables loading_variables(const std::string& library);

// The text of CLSAN_OPTIONS, and the flags that win over it, of which `all` stands for several options. Throws
// std::runtime_error for the first problem.
report::Options options_of(const std::string& text, const report::Assignments& flags,
                           std::span<const std::string_view> rule_names);

struct Launch {
  std::string run_id;
  std::string log_dir;
  int inbox = -1;
  Variables variables;
};

// Makes the log folder, a temporary one if the options name none, and throws std::runtime_error if it cannot.
Launch prepare_launch(const std::string& library, report::Options options);

}  // namespace clsan::command
