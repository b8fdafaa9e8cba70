#pragma once

#include <vector>

#include "report/finding.h"
#include "report/frame.h"

// Findings whose stacks have their symbols.
namespace clsan::report {

struct ResolvedSide {
  Side side;
  Frames frames;
};

struct ResolvedFinding {
  const Finding& finding;
  Severity severity;                // after the options have had their say
  std::vector<ResolvedSide> sides;  // the main one first
};

}  // namespace clsan::report
