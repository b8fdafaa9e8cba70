#include "report/last_calls.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

namespace clsan::report {
namespace {

constexpr std::size_t kShown = 4;

struct Slot {
  std::atomic<const char*> name;
  std::atomic<StackId> stack;
  std::atomic<std::uint64_t> step;
};

// More than are shown, since host accesses take steps too.
std::array<Slot, 16> slots;

}  // namespace

void note_call(const char* name, StackId stack, std::uint64_t step) {
  Slot& slot = slots[step % slots.size()];
  slot.name.store(name, std::memory_order_relaxed);
  slot.stack.store(stack, std::memory_order_relaxed);
  slot.step.store(step, std::memory_order_relaxed);
}

std::vector<Side> last_calls() {
  std::vector<Side> calls;
  for (const Slot& slot : slots)
    if (const char* name = slot.name) calls.push_back({name, slot.stack, "host", slot.step});
  std::ranges::sort(calls, std::greater(), &Side::step);
  calls.resize(std::min(calls.size(), kShown));
  for (Side& call : calls) call.role.insert(0, &call == &calls.front() ? "last OpenCL call, " : "before that, ");
  return calls;
}

}  // namespace clsan::report
