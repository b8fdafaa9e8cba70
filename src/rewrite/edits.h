#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/range.h"

namespace clsan::rewrite {

// Changes to a text, by offsets in the original. Inner ones must be made before those around them.
class Edits {
 public:
  void wrap(Range span, const std::string& opening, const std::string& closing);
  void replace(Range span, const std::string& text);
  void insert(std::size_t offset, const std::string& text) { replace({offset, offset}, text); }

  std::string applied_to(std::string_view original, Range span) const;

 private:
  struct Edit {
    std::string closing;
    std::string opening;
    std::size_t erased = 0;
  };

  std::map<std::size_t, Edit> edits_;
};

}  // namespace clsan::rewrite
