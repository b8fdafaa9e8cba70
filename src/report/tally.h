#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/finding.h"
#include "report/suppressions.h"

namespace clsan::report {

// What a process has seen so far.
struct Tally {
  struct Listed {
    Severity severity;
    std::string label;  // of the test that made it last
    std::uint64_t count = 0;
  };

  std::string loader;
  std::vector<std::string> devices;
  std::vector<Listed> findings;  // by id, less one
  std::vector<Suppression> suppressions;
};

}  // namespace clsan::report
