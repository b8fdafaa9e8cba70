#pragma once

#include <map>

#include "report/finding.h"
#include "report/frame.h"
#include "report/module_symbols.h"
#include "report/modules.h"

namespace clsan::report {

// Turns stacks into names and lines. Not thread-safe.
class Symbolizer {
 public:
  // With its site marked.
  Frames frames_of(StackId stack);

  // Spares reading the symbols of the modules beyond the site; libc's can take 50 ms.
  Frames frames_up_to_site(StackId stack);

  // How often a frame went without its symbols for lack of a descriptor. Asking again may give them.
  std::uint64_t misses() const { return misses_; }

 private:
  struct Known {
    std::string path;
    std::optional<ModuleSymbols> symbols;
  };

  Frames resolve(StackId stack, bool stop_at_site);
  // Several where calls were inlined.
  Frames frames_at(CodeAddress address);

  std::map<const Module*, Known> modules_;
  std::map<CodeAddress, Frames> frames_;
  std::uint64_t misses_ = 0;
};

}  // namespace clsan::report
