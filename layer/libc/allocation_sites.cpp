#include "layer/libc/allocation_sites.h"

#include <unwind.h>

#include <array>
#include <atomic>

#include "layer/driver/call.h"
#include "report/stacks.h"

namespace clsan::layer {
namespace {

constexpr std::uint8_t kBlocksOfEachSize = 32;
constexpr std::uintptr_t kBeingWritten = 1;

struct Site {
  std::atomic<std::uintptr_t> block;
  std::size_t depth;
  std::array<std::uintptr_t, 14> frames;
};

// A collision forgets the earlier block.
constinit std::array<Site, 2039> sites{};
constinit std::array<std::atomic<std::uint8_t>, 251> noted_by_size{};

Site& site_of(std::uintptr_t block) { return sites[block / alignof(std::max_align_t) % sites.size()]; }

[[gnu::noinline]] void record(Range block) {
  Site& site = site_of(block.begin);
  if (site.block.exchange(kBeingWritten) == kBeingWritten) return;
  site.depth = 0;
  const auto add = [](_Unwind_Context* context, void* erased) {
    Site& site = *static_cast<Site*>(erased);
    if (const std::uintptr_t pc = _Unwind_GetIP(context)) site.frames[site.depth++] = pc - 1;
    return site.depth < site.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(add, &site);
  site.block = block.begin;
}

}  // namespace

void note_allocation(Range block) {
  std::atomic<std::uint8_t>& noted = noted_by_size[block.size() % noted_by_size.size()];
  if (noted.load(std::memory_order_relaxed) >= kBlocksOfEachSize) return;
  if (!this_thread.uses_opencl || this_thread.call || this_thread.busy) return;
  ++noted;
  record(block);
}

void forget_allocation(std::uintptr_t block) {
  std::atomic<std::uintptr_t>& known = site_of(block).block;
  if (known.load(std::memory_order_relaxed) == block) known.compare_exchange_strong(block, 0);
}

report::StackId allocation_site(Range block) {
  Site& site = site_of(block.begin);
  std::uintptr_t expected = block.begin;
  if (block.empty() || !site.block.compare_exchange_strong(expected, kBeingWritten)) return 0;
  report::RawStack stack;
  stack.depth = site.depth;
  std::ranges::copy(site.frames, stack.frames.begin());
  site.block = block.begin;
  return report::intern(stack);
}

}  // namespace clsan::layer
