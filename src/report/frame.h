#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clsan::report {

// A frame as reports show it. What is not known is empty or zero.
struct Frame {
  std::string function;
  std::string file;
  int line = 0;
  std::string module;
  std::string build_id;
  std::uintptr_t offset = 0;
  bool python = false;
  bool kernel = false;  // OpenCL C
  bool site = false;
  bool place = false;
  std::string source;  // the text of the line, where a report shows it
};

// Innermost first.
using Frames = std::vector<Frame>;

constexpr std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace clsan::report
