#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/finding.h"
#include "report/frame.h"
#include "report/reporter.h"
#include "report/suppressions.h"

// What the reporter hands to the writers of text and of log records.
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

// What a process has seen so far.
struct Tally {
  struct Listed {
    Severity severity;
    std::uint64_t count = 0;
  };

  std::string loader;
  std::vector<std::string> devices;
  std::vector<Listed> findings;  // by id, less one
  std::vector<Suppression> suppressions;
};

}  // namespace clsan::report
