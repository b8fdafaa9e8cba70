#pragma once

#include "layer/kernels/kernel.h"
#include "layer/kernels/shadow.h"

namespace clsan::layer {

// The shadows of one launch, and what they show.
class Traces {
 public:
  // Under the checker's lock. Chooses the arguments that get a shadow.
  void choose(const Kernel& kernel, const Twin& twin, const ShortVector<model::Alias>& aliases, bool is_first_launch);
  void upload(Device& device);

  // Adds what the twin must know of the argument's shadow, and returns that. Null if it has none.
  cl_mem describe(std::size_t argument, rewrite::Extent& extent) const;
  bool empty() const { return traces_.empty(); }

  // `marks` are by argument.
  void download(Device& device, std::span<const rewrite::Marks> marks, std::uint8_t stamp);
  // Under the checker's lock. Puts what the launch did in the place of the guess.
  void enter(const Kernel& kernel, model::Command& command);

 private:
  struct Trace {
    std::size_t argument;
    model::ObjectPtr object;
    std::shared_ptr<KernelShadow> shadow;  // that of the storage, which several arguments may share
    std::size_t plain_size;
    bool is_apart = false;  // it has a shadow to itself
    bool loaded = false;
    Touched touched;
  };

  void settle(model::Alias& alias) const;
  void drop(const std::shared_ptr<KernelShadow>& shadow);

  std::vector<Trace> traces_;
};

}  // namespace clsan::layer
