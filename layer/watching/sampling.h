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
  // A site's `first` uses are always watched.
  Sampling(bool is_on, std::uint64_t first) : is_on_(is_on), first_(first) {}

  // Counts a use. A burst also lasts for more than ten waits, so that an inner loop does not use it up, but for no more
  // than `longest_burst` uses.
  bool watches(std::uint64_t site, std::uint64_t longest_burst = 0);
  void note_wait() { ++waits_; }
  std::uint64_t waits() const { return waits_; }

 private:
  struct Site {
    std::uint64_t uses = 0;
    std::uint64_t burst = 0;  // the uses before the present or the next one
    std::uint64_t waits_before_burst = 0;
    std::uint64_t waits_before_use = 0;
  };

  bool is_on_;
  std::uint64_t first_;
  std::uint64_t waits_ = 0;
  std::unordered_map<std::uint64_t, Site> sites_;
};

}  // namespace clsan::layer
