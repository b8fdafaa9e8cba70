#pragma once

#include <cstdint>
#include <functional>

namespace clsan {

// Every limit that can cost a check. Running into one removes checks, never safety, and shows in the summary.
enum class Budget {
  sampling,
  no_stepping,
  turns,
  steps,
  steps_of_process,
  unsteppable,
  write_source,
  views,
  old_views,
  stale_loads,
  host_ptr_sample,
  host_ptr_pinned,
  svm_guards,
  maps_of_one_object,
  guards,
  address_space,
  shadow_memory,
  kernel_refused,
  any_memory,
  unknown_layout,
  svm_atomics,
  blocking_free,
  frames,
  copied_sources,
  polled_results,
  pending_commands,
  comparisons,
  stale_pieces,
  shared_host_ptr,
  queue_waits,
  held_findings,
  written_pieces,
  launch_not_awaited,
  kernel_shadow,
  kernel_pieces,
  kernel_faults,
  untraced_pointers,
  harsh_maps,
  harsh_pending_maps,
  count_,
};

// Needs no lock.
void exceeded(Budget budget);

struct BudgetUse {
  Budget budget;
  std::uint64_t times;
  const char* loss;
  const char* remedy;
};
void for_each_exceeded(const std::function<void(const BudgetUse&)>& visit);

}  // namespace clsan
