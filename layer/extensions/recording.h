#pragma once

#include <map>

#include "layer/command/request.h"
#include "layer/kernels/kernel.h"

namespace clsan::layer {

// The commands of a command buffer. Needs the checker's lock.
class Recording {
 public:
  using SyncPoint = cl_uint;

  struct Step {
    std::size_t queue = 0;  // by its place among the command buffer's
    std::vector<SyncPoint> after;
    std::optional<SyncPoint> point;
    model::Fence fence = model::Fence::none;
    model::CommandPtr description;
    std::optional<Kernel> kernel;  // as it was recorded, and updated since
    const void* mutable_handle = nullptr;
  };

  // What follows from the steps together.
  struct Analysis {
    std::vector<std::vector<std::size_t>> predecessors;  // by step
    std::optional<std::pair<model::Access, model::Access>> race;
  };

  std::vector<bool> in_order;  // by queue
  bool has_unknown_steps = false;

  const std::vector<Step>& steps() const { return steps_; }
  void add(Step step);
  // Null if there is none. The caller may change all of it but its handle.
  Step* find(const void* mutable_handle);
  template <class Change>
  void change_all(Change change) {
    analysis_.reset();
    by_handle_.clear();
    indexed_ = 0;
    for (Step& step : steps_) change(step);
  }

  const Analysis& analysis();

 private:
  std::vector<Step> steps_;
  std::map<const void*, std::size_t> by_handle_;  // of the first `indexed_` steps
  std::size_t indexed_ = 0;
  std::optional<Analysis> analysis_;
};

// Adds what the recorded command does to a command that runs it.
void describe_step(Request& request, const Recording::Step& step);

}  // namespace clsan::layer
