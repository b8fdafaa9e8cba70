#include "layer/watching/equipment.h"

#include "watch/deputy.h"
#include "watch/signals.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

constexpr std::size_t kMaxGuardedRows = 64;
constexpr std::size_t kMaxFollowedFrames = 64;

struct Excuse {
  const char* reason;
  const char* remedy;
};

// In the order of Unwatched.
constexpr Excuse kExcuses[] = {
    {"pending reads watched only in part, because they are small, strided, on a stack or in use by the driver",
     "none needed: watchpoints cover their first, middle and last word"},
    {"pending reads with bytes that neither a guard nor a watchpoint covers",
     "a thread has four watchpoints: keep fewer small reads pending at once"},
    {"small ranges that got no watchpoint, because their call site had asked for many since the last wait",
     "raise watchpoints_per_site"},
    {"sources of pending writes that could be neither guarded nor summed", ""},
    {"maps left at the driver's address, because they are too large to copy or their layout is unknown", ""},
    {"host pointers and SVM blocks that are not guarded while commands use them",
     "for a host pointer, give it a whole malloc block of 32 KiB or more"},
    {"host pointers that are not guarded while commands use them, because their call site has made many",
     "raise host_ptr_aliases"},
    {"host pointers and SVM blocks with no page that can be guarded", "see the state of \"guards on host pointers\""},
    {"ranges past the budget of guards", "raise max_guards, and vm.max_map_count with it"},
    {"ranges that the kernel refused to protect or move", "raise vm.max_map_count"},
    {"commands taken as finished because too many were pending", "wait for the queue now and then"},
};
static_assert(std::size(kExcuses) == static_cast<std::size_t>(Unwatched::count_));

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

Equipment::Equipment(model::Model& model, const report::Options& options) : model(model), options(options) {
  no_legal_guards_ = heap_problem();
  if (!options.watchpoints) watchpoints.switch_off("watchpoints=0; remove that option to enable them");
  if (watch::being_debugged()) {
    no_legal_guards_ = "a debugger is attached, and would stop at accesses that are correct";
    watchpoints.switch_off(no_legal_guards_);
  }
  if (!options.watch_host) {
    stop("watch_host=0; remove that option to enable it");
    stop_heap_hooks();
  }
}

bool Equipment::arm() {
  watch::hold_fault_signals();
  return watch::start_deputy();
}

std::unique_ptr<Equipment::Permit> Equipment::permit() {
  if (guards_ < static_cast<std::size_t>(options.max_guards) && arm()) return std::make_unique<Permit>(guards_);
  count(Unwatched::guard_budget);
  return nullptr;
}

std::vector<Range> Equipment::guardable_pages(const Footprint& bytes, Range block, std::uintptr_t stack_pointer) const {
  std::vector<Range> runs;
  if (bytes.row(0).size() < watch::kPageSize) return runs;
  for (std::size_t index = 0; index < std::min(bytes.row_count(), kMaxGuardedRows); ++index) {
    Range row = bytes.row(index);
    if (row.end == block.end) row.end = with_own_padding(block).end;
    if (const Range pages = watch::pages_inside(row); !pages.empty()) runs.push_back(pages);
  }
  if (runs.empty() || block.contains(stack_pointer) || watch::own_stack().overlaps(bytes.bounds())) return {};

  const Range all{runs.front().begin, runs.back().end};
  if (!block.empty() && bytes.bounds().end > block.end) return {};
  if (watch::areas_are_slow_to_find() && !heap_block_at(bytes.start()).empty() && heap_blocks_are_plain()) return runs;
  const std::optional<watch::Area> area = watch::area_at(all.begin);
  if (!area || !area->writable || area->executable || !area->range.contains(all)) return {};
  if (block.empty() && (area->range.contains(stack_pointer) || watch::may_be_stack(*area))) return {};
  return runs;
}

void Equipment::restrict_to_transfers(watch::Plan& plan, Range bytes) const {
  // Neighbours come in order, and are joined first.
  watch::Plan::Run joined{};
  model.host_accesses.find(bytes, [&](const model::Access& access) {
    if (!access.bytes.contiguous()) return false;
    const watch::Plan::Run next{access.bytes.bounds(),
                                likely(access.writes) ? Protection::none : Protection::read_only};
    if (next.range.begin == joined.range.end && next.protection == joined.protection) {
      joined.range.end = next.range.end;
    } else {
      plan.restrict(joined.range, joined.protection);
      joined = next;
    }
    return false;
  });
  plan.restrict(joined.range, joined.protection);
}

bool Equipment::grants_watchpoints(std::uint32_t site) {
  if (watchpoints.problem()) return true;
  int& turns = watchpoint_turns_[site];
  if (turns == options.watchpoints_per_site) {
    count(Unwatched::watchpoint_limit);
    return false;
  }
  ++turns;
  return true;
}

bool Equipment::watch_words(const void* owner, const Footprint& bytes, const std::function<bool(Range)>& guarded) {
  const Range first = bytes.row(0);
  const Range middle = bytes.row(bytes.row_count() / 2);
  const Range last = bytes.row(bytes.row_count() - 1);
  const std::pair<Range, std::uintptr_t> words[] = {
      {first, first.begin}, {last, last.end - 1}, {middle, middle.begin + middle.size() / 2}};
  bool all = true;
  for (const auto& [row, address] : words) {
    if (guarded(Range::of(address, 1))) continue;
    all &= !watchpoints.problem() && arm() && watchpoints.watch(owner, row, address, address == first.begin);
  }
  return all;
}

std::shared_ptr<Equipment::Frame> Equipment::follow_frame(Range bytes) {
  if (!watch::own_stack().contains(bytes)) return nullptr;
  for (const auto& followed : frames_) {
    if (auto frame = followed.lock(); frame && frame->bytes == bytes) return frame;
  }
  const std::optional<report::FrameMark> mark = report::frame_holding(bytes.begin);
  if (!mark || frames_.size() >= kMaxFollowedFrames) return nullptr;
  auto frame = std::make_shared<Frame>(Frame{watch::thread_id(), watch::own_stack(), *mark, bytes});
  frames_.push_back(frame);
  return frame;
}

std::vector<Range> Equipment::ended_frames(int thread, std::uintptr_t stack_pointer) {
  std::vector<Range> ended;
  std::erase_if(frames_, [&](const std::weak_ptr<Frame>& followed) {
    const auto frame = followed.lock();
    if (!frame || frame->thread != thread) return !frame;
    // A fibre's stack pointer says nothing of the thread's own frames.
    const bool popped = stack_pointer > frame->mark.slot && frame->stack.contains(stack_pointer);
    if (!popped && *reinterpret_cast<const std::uintptr_t*>(frame->mark.slot) == frame->mark.value) return false;
    ended.push_back(frame->bytes);
    return true;
  });
  return ended;
}

void Equipment::summarise(report::Summary& summary) const {
  const auto add = [&](const char* name, const char* problem) {
    if (!enabled()) problem = stopped_.c_str();
    summary.watching.push_back({name, problem == nullptr, problem ? problem : ""});
  };
  add("page guards", nullptr);
  add("guards on host pointers", no_legal_guards_);
  add("watchpoints", watchpoints.problem());
  add("heap hooks", heap_hooks() == HeapHooks::absent ? heap_problem() : nullptr);
  add("checksums", nullptr);
  if (heap_hooks() == HeapHooks::partial) add("hooks on operator delete and munmap", heap_problem());
  for (std::size_t reason = 0; reason < unwatched_.size(); ++reason) {
    if (unwatched_[reason] == 0) continue;
    const bool wants_watchpoints = reason == static_cast<std::size_t>(Unwatched::read_without_watchpoints);
    const char* remedy = wants_watchpoints && watchpoints.problem() ? watchpoints.problem() : kExcuses[reason].remedy;
    summary.unwatched.push_back({kExcuses[reason].reason, unwatched_[reason], remedy});
  }
}

}  // namespace clsan::layer
