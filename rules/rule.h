#pragma once

#include <span>
#include <string_view>

#include "report/finding.h"

namespace clsan::rules {

using report::Severity;

struct Rule {
  // What must be true of a call, or of clsan's knowledge, for the rule to speak.
  enum class Needs {
    whole_picture,  // an accepted call, and no unmodelled extension in use
    accepted_call,
    nothing,
  };

  std::string_view name;
  Severity severity;  // when certain
  std::string_view hint;
  Needs needs = Needs::whole_picture;
};

std::span<const std::string_view> rule_names();

}  // namespace clsan::rules
