#pragma once

namespace clsan::layer {

struct Export {
  const char* name;  // null if it is no function of the dispatch table
  void* entry;
  void* real;  // null unless clsan is preloaded and has found the loader
};

Export find_export(const char* name);

}  // namespace clsan::layer
