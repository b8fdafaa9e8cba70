#pragma once

#include <atomic>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "layer/watching/sampling.h"
#include "report/options.h"

namespace clsan::layer {

// Decides after which OpenCL calls the thread is stepped, and how far.
class Turns {
 public:
  struct EndNeed {
    void operator()(Turns* turns) const { --turns->needs_; }
  };
  // While one lives, some bytes are watched that no guard covers.
  using Need = std::unique_ptr<Turns, EndNeed>;

  explicit Turns(const report::Options& options);

  Need need();
  // Needs no lock.
  bool are_needed() const { return needs_.load(std::memory_order_relaxed) > 0; }

  // The steps that the calling thread gets after this call. If none, that is counted.
  std::uint32_t grant(const char* call, std::uint32_t stack);

  void note_wait() { sampling_.note_wait(); }

  // Why there are none, or null.
  const char* problem() const { return problem_; }
  // Looks for a problem again: a debugger can attach at any time.
  bool can_step();

 private:
  struct Site {
    unsigned ran_out = 0;
    // A round lasts from one wait to the next.
    std::uint64_t round = 0;
    std::uint64_t calls_in_round = 0;
    std::uint64_t calls_in_last_round = 0;
  };

  bool may_end_loop(Site& site) const;
  bool is_new_code(std::uint64_t kind_of_call, std::uint32_t stack);
  std::uint64_t unlimited_steps() const;
  bool is_sampled(std::uint64_t site, bool is_promising);

  const report::Options& options_;
  Sampling sampling_{true, static_cast<std::uint64_t>(options_.watchpoints_per_site)};
  std::unordered_map<std::uint64_t, Site> sites_;
  std::unordered_set<std::uint64_t> code_under_python_;
  unsigned ran_out_anywhere_ = 0;
  std::uint64_t requests_ = 0;
  std::atomic<std::size_t> needs_ = 0;
  bool has_new_need_ = false;
  std::uint64_t new_sites_since_need_ = 0;
  const char* problem_ = nullptr;
};

}  // namespace clsan::layer
