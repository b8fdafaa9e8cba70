#include "layer/libc/allocation_sites.h"

#include <unwind.h>

#include <array>
#include <atomic>

#include "layer/driver/call.h"
#include "report/stacks.h"

namespace clsan::layer {
namespace {

constexpr std::uint8_t kBlocksOfEachSize = 64;
constexpr std::uintptr_t kBeingWritten = 1;

struct Site {
  std::atomic<std::uintptr_t> block;
  std::size_t size;
  std::size_t depth;
  std::array<std::uintptr_t, 14> frames;
};

// A collision forgets the earlier block.
constinit std::array<Site, 2039> sites{};
constinit std::array<std::atomic<std::uint8_t>, 251> noted_by_size{};

Site& site_of(std::uintptr_t block) { return sites[block / alignof(std::max_align_t) % sites.size()]; }

std::atomic<std::uint8_t>& noted_of(Range block) { return noted_by_size[block.size() % noted_by_size.size()]; }

[[gnu::noinline]] void record(Range block) {
  Site& site = site_of(block.begin);
  if (!this_thread.uses_opencl || this_thread.call || this_thread.busy) {
    if (site.block.load(std::memory_order_relaxed) == block.begin) site.block.compare_exchange_strong(block.begin, 0);
    return;
  }
  if (site.block.exchange(kBeingWritten) == kBeingWritten) return;
  ++noted_of(block);
  site.size = block.size();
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
  if (noted_of(block).load(std::memory_order_relaxed) < kBlocksOfEachSize) record(block);
}

report::StackId allocation_site(Range block) {
  Site& site = site_of(block.begin);
  std::uintptr_t expected = block.begin;
  // Once blocks of this size go unnoted, the address may have passed to one of them.
  if (block.empty() || noted_of(block) >= kBlocksOfEachSize ||
      !site.block.compare_exchange_strong(expected, kBeingWritten))
    return 0;
  report::RawStack stack;
  stack.depth = site.size == block.size() ? site.depth : 0;
  std::ranges::copy(site.frames, stack.frames.begin());
  site.block = block.begin;
  return stack.depth == 0 ? 0 : report::intern(stack);
}

}  // namespace clsan::layer
