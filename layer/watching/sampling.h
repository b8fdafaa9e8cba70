#pragma once

#include <cstdint>
#include <unordered_map>

namespace clsan::layer {

// Decides which uses of a call site are watched. It goes by count alone, so a run can be repeated.
//
// The first uses are all watched, and later ones in bursts. A burst is longer than ten uses, so it meets a bug that is
// made on every tenth, whatever its phase. The pauses grow with the count, up to a limit, and are uneven, so that no
// period hides in them.
class Sampling {
 public:
  explicit Sampling(bool is_on) : is_on_(is_on) {}

  // Counts a use. The site's `first` ones are always watched.
  bool watches(std::uint64_t site, std::uint64_t first);

 private:
  struct Site {
    std::uint64_t uses = 0;
    std::uint64_t burst = 0;  // where the latest or the next one starts
  };

  bool is_on_;
  std::unordered_map<std::uint64_t, Site> sites_;
};

}  // namespace clsan::layer
