#include "base/budgets.h"

#include <array>
#include <atomic>

namespace clsan {
namespace {

struct Wording {
  Budget budget;
  const char* loss;
  const char* remedy;
};

constexpr Wording kWordings[] = {
    {Budget::sampling,
     "transfers, maps and copied sources that went unwatched, because their call site had been clean many times",
     "sampling=0 watches each"},
    {Budget::no_stepping, "calls after which small results went unwatched, because there is no stepping", ""},
    {Budget::turns, "calls after which small results went unwatched, because many like them had been clean",
     "sampling=0 steps after many more"},
    {Budget::steps, "calls after which small results were watched only for the first instructions", "raise max_steps"},
    {Budget::steps_of_process,
     "calls after which small results went unwatched, because the process had used up its steps", "raise max_steps"},
    {Budget::unsteppable,
     "calls after which small results were watched only up to an exception, a change of stack or signals, or an "
     "unusual system call",
     ""},
    {Budget::write_source, "sources of pending writes that were neither guarded nor summed as a whole", ""},
    {Budget::views, "maps left at the driver's address, because there was no room for a view", ""},
    {Budget::old_views, "ended maps whose addresses were given back, so that a stale pointer to them only crashes", ""},
    {Budget::stale_loads, "loads of results in host pointers that the host may have overwritten unseen",
     "guard_host_ptr=1 guards their whole pages"},
    {Budget::host_ptr_sample, "host pointers of which only 256 KiB, evenly spread, are checked for changes", ""},
    {Budget::host_ptr_pinned, "times that a host pointer got no checksum, because a pending command might store there",
     ""},
    {Budget::svm_guards, "coarse-grained SVM blocks with no page that can be guarded", ""},
    {Budget::maps_of_one_object, "times that an object had too many maps to follow", ""},
    {Budget::guards, "ranges past the budget of guards", "raise max_guards, and vm.max_map_count with it"},
    {Budget::address_space, "ranges that would have taken too much of a limited address space", "raise ulimit -v"},
    {Budget::shadow_memory, "pending reads that would have needed too large a copy", ""},
    {Budget::kernel_refused, "ranges that the kernel refused to protect or move", "raise vm.max_map_count"},
    {Budget::any_memory, "commands that can reach any host memory, and lift the guards while they are pending", ""},
    {Budget::unknown_layout, "ranges that a command uses in an unknown way, as by an image format or an extension", ""},
    {Budget::svm_atomics,
     "launches that ended the checks on the commands before them, because SVM atomics can tell the host that those are "
     "over",
     ""},
    {Budget::blocking_free,
     "blocking frees that ended the checks on commands for which the driver may or may not have waited, and on those "
     "around them",
     "wait for the commands first"},
    {Budget::frames, "stack frames whose end is not followed", ""},
    {Budget::copied_sources, "sources of CL_MEM_COPY_HOST_PTR that are not checked for later changes", ""},
    {Budget::polled_results, "polled results that are not watched", ""},
    {Budget::pending_commands, "commands taken as finished because too many were pending",
     "wait for the queue now and then"},
    {Budget::comparisons, "comparisons that left out some of many pending uses of the same bytes", ""},
    {Budget::stale_pieces, "times that a host pointer was changed in too many pieces to follow", ""},
    {Budget::shared_host_ptr, "pairs of objects over one host pointer that are not compared", ""},
    {Budget::queue_waits, "waits between queues that are not checked for a flush", ""},
    {Budget::held_findings, "possible findings dropped while user events held their commands back", ""},
    {Budget::written_pieces,
     "times that an object was written in too many pieces to follow, so that gaps count as written", ""},
    {Budget::launch_not_awaited,
     "launches checked only for bounds and flags, because they could have been waiting for the host",
     "user events, callbacks, native kernels and kernels that poll host memory cause this"},
    {Budget::kernel_shadow, "arguments checked only for bounds and flags, because there was no memory for a shadow",
     ""},
    {Budget::kernel_pieces, "arguments that a kernel touched in too many pieces to follow, whose races stay a guess",
     ""},
    {Budget::kernel_faults, "launches with more faults than are shown", "fix those that are shown"},
    {Budget::untraced_pointers, "launches that followed a pointer into memory whose bounds are not known", ""},
    {Budget::harsh_maps, "very large maps that the harsh driver neither padded nor poisoned",
     "sampling=0 changes each"},
    {Budget::harsh_pending_maps, "maps that the harsh driver neither padded nor poisoned, because many were pending",
     ""},
};

constinit std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Budget::count_)> counts{};
static_assert(std::size(kWordings) == counts.size());

}  // namespace

void exceeded(Budget budget) { counts[static_cast<std::size_t>(budget)].fetch_add(1, std::memory_order_relaxed); }

void for_each_exceeded(const std::function<void(const BudgetUse&)>& visit) {
  for (const auto& [budget, loss, remedy] : kWordings) {
    if (const std::uint64_t times = counts[static_cast<std::size_t>(budget)]) visit({budget, times, loss, remedy});
  }
}

}  // namespace clsan
