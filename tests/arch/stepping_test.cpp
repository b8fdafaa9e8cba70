// Real code of the compiler's and libc's, stepped with nothing but this folder's interface.
#include "arch/stepping.h"

#include <execinfo.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cmath>
#include <numeric>

#include "arch/machine.h"
#include "signal_handler.h"

// The sanitizers' runtimes have their own ideas of signals and stacks.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace clsan::arch {
namespace {

volatile int last_stored;
volatile int steps;
volatile int stores_seen;
volatile int resumptions;
volatile bool ended;

[[gnu::noipa]] void end_here() { asm volatile(""); }

// Some of its arguments are on the stack.
[[gnu::noipa]] double at_full_speed(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                                    double k) {
  return static_cast<double>(a + b + c + d + e + f + g + h + 2 * i + 3 * j) / k;
}

[[gnu::noipa]] double work(int depth) {
  std::array<float, 600> values;
  std::iota(values.begin(), values.begin() + 40, static_cast<float>(depth));
  double sum = at_full_speed(1, 2, 3, 4, 5, 6, 7, 8, 9, depth, 0.3);
  for (int index = 0; index < 40; ++index) sum += std::sqrt(values[index]) * (index % 3 == 0 ? -1.5 : 2);
  last_stored = depth;
  return depth == 0 ? sum : sum * work(depth - 1) + values[7];
}

void on_trap(int, siginfo_t* info, void* erased) {
  auto& context = *static_cast<ucontext_t*>(erased);
  if (!is_step(*info, context)) std::abort();
  steps = steps + 1;
  if (program_counter(context) == reinterpret_cast<std::uintptr_t>(&at_full_speed)) {
    return run_to_return(context, [] {
      resumptions = resumptions + 1;
      return true;
    });
  }
  const Instruction instruction = next_instruction(context);
  const MemoryAccess& access = instruction.accesses[0];
  if (access.store && access.bytes == Range::of(const_cast<int*>(&last_stored), sizeof(int)))
    stores_seen = stores_seen + 1;
  ended = program_counter(context) == reinterpret_cast<std::uintptr_t>(&end_here);
  if (ended || !instruction.may_step || !step(context)) stop_stepping(context);
}

TEST(Stepping, ChangesNoResultAndSeesEachStore) {
  const double expected = work(3);
  const Handler handler(SIGTRAP, on_trap);
  const int status = start_stepping(-30);
  const double stepped = work(3);
  end_here();
  EXPECT_EQ(status, -30);
  EXPECT_TRUE(ended);
  EXPECT_EQ(stepped, expected);
  EXPECT_GT(steps, 500);
  EXPECT_EQ(stores_seen, 4);
  EXPECT_EQ(resumptions, 4);
}

std::array<void*, 64> frames;

// As a timer's signal would find the thread between two steps.
void unwind_and_stop(int, siginfo_t* info, void* erased) {
  backtrace(frames.data(), frames.size());
  auto& context = *static_cast<ucontext_t*>(erased);
  if (!is_step(*info, context)) std::abort();
  steps = steps + 1;
  if (steps == 20 || !step(context)) stop_stepping(context);
}

[[gnu::noipa]] void* return_address_while_stepped() {
  start_stepping();
  work(0);
  return __builtin_return_address(0);
}

TEST(Stepping, LeavesAStackThatCanBeUnwound) {
  backtrace(frames.data(), 1);  // its first call loads a library
  steps = 0;
  const Handler handler(SIGTRAP, unwind_and_stop);
  EXPECT_EQ(std::ranges::count(frames, return_address_while_stepped()), 1);
  EXPECT_EQ(steps, 20);
}

TEST(Faults, TellLoadsFromStores) {
  static volatile bool was_store;
  const Handler handler(SIGSEGV, [](int, siginfo_t* info, void* context) {
    was_store = fault_is_store(*static_cast<ucontext_t*>(context));
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
  });
  void* const page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  *static_cast<volatile int*>(page) = 1;
  EXPECT_TRUE(was_store);
  mprotect(page, 1, PROT_NONE);
  EXPECT_EQ(*static_cast<volatile int*>(page), 1);
  EXPECT_FALSE(was_store);
  munmap(page, 1);
}

}  // namespace
}  // namespace clsan::arch
#endif
