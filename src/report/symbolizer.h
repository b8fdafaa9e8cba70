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

  // Spares reading the symbols of the modules beyond the site; libc's can take 50 ms.
  Frames frames_up_to_site(StackId stack);

 private:
  Frames resolve(StackId stack, bool stop_at_site);
  // Several where calls were inlined.
  const Frames& frames_at(CodeAddress address);
  backtrace_state* symbols_of(const Module& module);

  std::map<const Module*, backtrace_state*> symbols_;
  std::map<CodeAddress, Frames> frames_;
};

}  // namespace clsan::report
