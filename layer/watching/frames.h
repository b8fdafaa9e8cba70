#pragma once

#include <memory>
#include <vector>

#include "base/range.h"
#include "report/stacks.h"

namespace clsan::layer {

// Notices the end of stack frames that hold memory which OpenCL was given.
class Frames {
 public:
  struct Frame {
    int thread;
    Range stack;
    std::vector<report::FrameMark> marks;  // its own, and then those of its callers
    Range bytes;
  };
  using Handle = std::shared_ptr<Frame>;

  // For as long as the handle lives. Null unless the bytes are on the calling thread's stack.
  Handle follow(Range bytes);
  bool empty() const { return followed_.empty(); }
  // The bytes in the calling thread's frames that have ended. Each is told once.
  std::vector<Range> ended(std::uintptr_t stack_pointer);

 private:
  std::vector<std::weak_ptr<Frame>> followed_;
};

}  // namespace clsan::layer
