#pragma once

#include <optional>
#include <vector>

#include "base/footprint.h"

namespace clsan::layer {

// The bytes on a view's pages that are no part of its map. No guard can cover them, so a store shows only afterwards.
class Slack {
 public:
  // In a copy they are clsan's own, and get a known value. The pages must be open.
  void fill(Range pages, const Footprint& mapped);
  // Shared pages hold other bytes of the object there.
  void remember(Range pages, const Footprint& mapped);
  // The pages must be readable.
  std::optional<std::uintptr_t> first_changed() const;

 private:
  template <class Visit>
  void for_each_part(Visit visit) const;

  Range pages_;
  Footprint mapped_;
  std::vector<char> remembered_;
};

}  // namespace clsan::layer
