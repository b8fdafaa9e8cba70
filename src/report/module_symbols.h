#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/frame.h"

struct backtrace_state;

namespace clsan::report {

// The names and lines of one ELF file, through libbacktrace.
class ModuleSymbols {
 public:
  // Empty if the process is out of descriptors, which may pass. A file that is missing or bad has no symbols.
  static std::optional<ModuleSymbols> read(const std::string& path);

  // At least one frame; several where calls were inlined.
  Frames frames_at(std::uintptr_t offset) const;

 private:
  backtrace_state* state_ = nullptr;
};

}  // namespace clsan::report
