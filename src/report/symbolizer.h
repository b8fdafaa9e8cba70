#pragma once

#include <map>

#include "report/finding.h"
#include "report/frame.h"
#include "report/modules.h"

struct backtrace_state;

namespace clsan::report {

// Turns stacks into names and lines. Not thread-safe.
class Symbolizer {
 public:
  // With its site marked.
  Frames frames_of(StackId stack);

 private:
  // Several where calls were inlined.
  const Frames& frames_at(CodeAddress address);
  backtrace_state* symbols_of(const Module& module);

  std::map<const Module*, backtrace_state*> symbols_;
  std::map<CodeAddress, Frames> frames_;
};

}  // namespace clsan::report
