#pragma once

#include <span>
#include <vector>

#include "report/finding.h"
#include "report/frame.h"

// Findings whose stacks have their symbols.
namespace clsan::report {

struct ResolvedSide {
  Side side;
  Frames frames;
};

// The main side, and the first related one if it is always known. They say which bug a finding is.
inline std::span<const ResolvedSide> deciding_sides(std::span<const ResolvedSide> sides) {
  return sides.first(sides.size() > 1 && sides[1].side.role != kAllocationRole ? 2 : 1);
}

struct ResolvedFinding {
  const Finding& finding;
  Severity severity;                // after the options have had their say
  std::vector<ResolvedSide> sides;  // the main one first
};

}  // namespace clsan::report
