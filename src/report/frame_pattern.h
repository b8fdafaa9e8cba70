#pragma once

#include <string>
#include <string_view>

#include "report/frame.h"

namespace clsan::report {

// How users name code, in suppressions and as wrappers: "GLOB", "function:GLOB", "file:GLOB[:LINE]" or "module:GLOB".
class FramePattern {
 public:
  FramePattern() = default;
  explicit FramePattern(std::string_view text);

  bool operator==(const FramePattern&) const = default;

  const std::string& text() const { return text_; }
  const std::string& glob() const { return glob_; }
  bool matches(const Frame& frame) const;

 private:
  enum class Field { any, function, file, module };

  bool tries(Field field) const { return field_ == Field::any || field_ == field; }

  std::string text_;
  Field field_ = Field::any;
  std::string glob_;
  int line_ = 0;  // zero: any
};

}  // namespace clsan::report
