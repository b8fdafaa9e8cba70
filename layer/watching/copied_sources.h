#pragma once

#include <unordered_map>

#include "layer/watching/resources.h"
#include "watch/page_filter.h"

namespace clsan::layer {

// Sums the memory given with CL_MEM_COPY_HOST_PTR at the object's first launches, in case it is mistaken for the
// object.
class CopiedSources {
 public:
  explicit CopiedSources(Resources& resources) : resources_(resources) {}

  void add(model::Storage& storage, Range source);
  void check(const model::Command& launch, Findings& out);
  void forget(const model::Storage& storage) { followed_.erase(&storage); }

 private:
  struct Followed {
    Followed(Range bytes, Frames::Handle frame);
    watch::FilterEntry filtered;
    Frames::Handle frame;
  };

  std::optional<std::uint64_t> checksum_of(Range source) const;

  Resources& resources_;
  std::unordered_map<const model::Storage*, Followed> followed_;
};

}  // namespace clsan::layer
