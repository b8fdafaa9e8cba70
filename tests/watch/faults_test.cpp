#include <gtest/gtest.h>
#include <sys/mman.h>

#include <atomic>
#include <csignal>
#include <vector>

#include "watch/checksum.h"
#include "watch/pages.h"
#include "watch/signals.h"

namespace clsan::watch {
namespace {

std::atomic<std::uintptr_t> guarded;
std::atomic<int> stores;

bool open_if_guarded(const Fault& fault) {
  if (page_floor(fault.address) != guarded) return false;
  stores += fault.store;
  return mprotect(pointer(guarded), page_size(), PROT_READ | PROT_WRITE) == 0;
}

class Faults : public testing::Test {
 protected:
  Faults() {
    set_fault_handlers({open_if_guarded, [] {}});
    hold_fault_signals();
  }
  ~Faults() override { munmap(pointer(page_.begin), page_size()); }

  Range page_ = Range::of(mmap(nullptr, page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page_size());
  volatile char* byte_ = pointer(page_.begin);
};

TEST_F(Faults, AResolvedStoreGoesOn) {
  guarded = page_.begin;
  const int before = stores;
  *byte_ = 7;
  guarded = 0;
  EXPECT_EQ(*byte_, 7);
  EXPECT_EQ(stores, before + 1);
}

TEST_F(Faults, OthersReachTheProgramsHandler) {
  const auto crash = [&] {
    signal(SIGSEGV, [](int) { _exit(42); });
    hold_fault_signals();
    *byte_ = 7;
  };
  EXPECT_EXIT(crash(), testing::ExitedWithCode(42), "");
}

TEST_F(Faults, UnreadableMemoryHasNoChecksum) {
  EXPECT_FALSE(checksum(page_));
  mprotect(pointer(page_.begin), page_size(), PROT_READ | PROT_WRITE);
  const auto before = checksum(page_);
  byte_[100] = 1;
  EXPECT_NE(checksum(page_), before);
}

TEST(RunAside, UsesAnotherStackAndGivesTheSignalStackBack) {
  std::vector<char> memory(1 << 16);
  const stack_t own{.ss_sp = memory.data(), .ss_size = memory.size()};
  stack_t earlier{};
  ASSERT_EQ(sigaltstack(&own, &earlier), 0);
  std::uintptr_t frame = 0;
  stack_t meanwhile{};
  run_aside([&] {
    frame = address_of(__builtin_frame_address(0));
    sigaltstack(nullptr, &meanwhile);
  });
  stack_t afterwards{};
  sigaltstack(&earlier, &afterwards);

  EXPECT_FALSE(Range::of(address_of(__builtin_frame_address(0)) - (1 << 16), 1 << 16).contains(frame));
  EXPECT_EQ(meanwhile.ss_flags, SS_DISABLE);
  EXPECT_EQ(afterwards.ss_sp, own.ss_sp);
}

TEST(Sample, HoldsTheStartAndTheMiddleOfALargeRange) {
  const Range large = Range::of(1 << 30, 16 << 20);
  const Footprint sample = sample_of(large);
  EXPECT_EQ(sample.size(), 256U << 10);
  EXPECT_TRUE(large.contains(sample.bounds()));
  EXPECT_TRUE(sample.overlaps(Range::of(large.begin, 1)) && sample.overlaps(Range::of(large.begin + (8 << 20), 1)));
  EXPECT_EQ(sample_of(Range::of(large.begin, 1000)), Footprint(Range::of(large.begin, 1000)));
}

}  // namespace
}  // namespace clsan::watch
