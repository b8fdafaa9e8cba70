#include "layer/watching/resources.h"

#include "layer/libc/heap.h"
#include "watch/areas.h"
#include "watch/self_check.h"
#include "watch/signals.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kMaxGuardedRows = 64;
constexpr std::size_t kMaxAreasOfOneRange = 8;
constexpr std::size_t kShareOfAddressSpace = 8;
constexpr std::uint64_t kAlwaysWatched = 64;
// A guard costs time for each page.
constexpr std::size_t kLarge = 4 << 20;
constexpr std::uint64_t kAlwaysWatchedIfLarge = 12;
constexpr std::uint64_t kLongestBurst = 1024;

const char* heap_problem() {
  switch (heap_hooks()) {
    case HeapHooks::absent:
      return "clsan is not preloaded, or the program or a sanitizer has its own malloc; use `clsan run` on a plain "
             "build";
    case HeapHooks::partial: return "the program's allocator is not glibc's, and can free memory unseen";
    default: return nullptr;
  }
}

}  // namespace

Resources::Resources(model::Model& model, const report::Options& options)
    : model(model),
      options(options),
      sampling_(options.sampling, kAlwaysWatched),
      sampling_of_large_(options.sampling, kAlwaysWatchedIfLarge) {
  watch::self_check = options.self_check;
  if (!options.watch_host) {
    stop("watch_host=0; remove that option to enable it");
    stop_heap_hooks();
  }
}

void Resources::stop(const std::string& cause) {
  table.pin(kEverywhere, Protection::open).keep();
  stopped_ = cause;
}

Guardable Resources::guardable(const Footprint& bytes, Range block, std::uintptr_t stack_pointer) const {
  if (bytes.row(0).size() < watch::page_size() || (!block.empty() && bytes.bounds().end > block.end)) return {};
  // No handler can run on a guarded stack.
  if (block.contains(stack_pointer) || watch::own_stack().overlaps(bytes.bounds())) return {};

  Guardable found{.is_movable = bytes.contiguous()};
  for (std::size_t index = 0; index < std::min(bytes.row_count(), kMaxGuardedRows); ++index) {
    Range row = bytes.row(index);
    if (row.end == block.end) row.end = with_own_padding(block).end;
    if (const Range pages = watch::pages_inside(row); !pages.empty()) found.pages.push_back(pages);
  }
  if (found.pages.empty()) return {};
  if (watch::areas_are_slow_to_find() && !heap_block_at(bytes.start()).empty() && heap_blocks_are_plain()) return found;

  Range rest{found.pages.front().begin, found.pages.back().end};
  for (std::size_t areas = 0; !rest.empty(); ++areas) {
    const std::optional<watch::Area> area = areas < kMaxAreasOfOneRange ? watch::area_at(rest.begin) : std::nullopt;
    if (!area || area->executable || !(area->writable || table.restricts_all_of(area->range & rest))) return {};
    // A guard of clsan's just below would look like that of a stack.
    const bool follows_a_guard = table.forbids(Range::of(area->range.begin - 1, 1), false);
    if (block.empty() && (area->range.contains(stack_pointer) || (!follows_a_guard && watch::may_be_stack(*area))))
      return {};
    if (block.empty() && area->anonymous && area->writable && !area->shared)
      found.to_touch.push_back(Range::of(rest.begin, watch::page_size()));
    found.is_private &= !area->shared;
    found.is_movable &= areas == 0 && area->anonymous;
    rest.begin = area->range.end;
  }
  return found;
}

bool Resources::may_add_guards(std::size_t count) const {
  if (table.load() - ended_views + count > static_cast<std::size_t>(options.max_guards)) {
    exceeded(Budget::guards);
    return false;
  }
  watch::hold_fault_signals();
  return true;
}

std::vector<Guard> Resources::guard(const std::vector<Range>& pages, Protection permitted) {
  std::vector<Guard> guards;
  if (pages.empty() || !may_add_guards(pages.size())) return guards;
  guards.reserve(pages.size());
  for (const Range run : pages) guards.push_back(table.guard(run, permitted));
  return guards;
}

bool Resources::has_address_space_for(std::size_t size) const {
  const std::optional<std::size_t> left = watch::address_space_left();
  return !left || table.reserved_bytes() + size <= (*left + table.reserved_bytes()) / kShareOfAddressSpace;
}

void Resources::note_wait() {
  sampling_.note_wait();
  sampling_of_large_.note_wait();
  turns.note_wait();
  choices_since_wait_ = 0;
}

bool Resources::samples(std::uint32_t site, std::size_t size) {
  // Where waits are far apart a long burst cannot span them, and would only hold memory.
  const std::uint64_t longest_burst = ++choices_since_wait_ < 4 * kLongestBurst ? kLongestBurst : 0;
  const bool watches = (size < kLarge ? sampling_ : sampling_of_large_).watches(site, longest_burst);
  if (!watches) exceeded(Budget::sampling);
  return watches;
}

void Resources::summarise(report::Summary& summary) const {
  const auto add = [&](const char* name, const char* problem) {
    if (!enabled()) problem = stopped_.c_str();
    summary.watching.push_back({name, problem == nullptr, problem ? problem : ""});
  };
  add("page guards", nullptr);
  add("guards on host pointers", heap_problem());
  add("stepping", turns.problem());
  add("heap hooks", heap_hooks() == HeapHooks::absent ? heap_problem() : nullptr);
  add("checksums", nullptr);
  if (heap_hooks() == HeapHooks::partial) add("hooks on operator delete and munmap", heap_problem());

  for_each_exceeded([&](const BudgetUse& use) {
    summary.unwatched.push_back(
        {use.loss, use.times, use.budget == Budget::no_stepping ? turns.problem() : use.remedy});
  });
}

}  // namespace clsan::layer
