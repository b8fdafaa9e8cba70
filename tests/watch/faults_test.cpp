#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "watch/checksum.h"
#include "watch/deputy.h"
#include "watch/pages.h"
#include "watch/signals.h"

namespace clsan::watch {
namespace {

std::atomic<std::uintptr_t> guarded;
std::atomic<int> stores;

bool open_if_guarded(const Fault& fault) {
  if (page_floor(fault.address) != guarded) return false;
  stores += fault.store;
  return protect(Range::of(guarded, kPageSize), Protection::open);
}

class Faults : public testing::Test {
 protected:
  Faults() {
    set_fault_handlers({open_if_guarded, [] {}});
    hold_fault_signals();
  }

  Reservation page_{kPageSize, 0};
  volatile char* byte_ = pointer(page_.range().begin);
};

TEST_F(Faults, AResolvedStoreGoesOn) {
  guarded = page_.range().begin;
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
  EXPECT_FALSE(checksum(page_.range()));
  protect(page_.range(), Protection::open);
  const auto before = checksum(page_.range());
  byte_[100] = 1;
  EXPECT_NE(checksum(page_.range()), before);
}

TEST(Deputy, ServesManyThreadsOneAtATime) {
  ASSERT_TRUE(start_deputy());
  int served = 0;
  {
    std::vector<std::jthread> askers;
    askers.reserve(8);
    for (int thread = 0; thread < 8; ++thread) {
      askers.emplace_back([&] {
        for (int round = 0; round < 100; ++round) ask_deputy([&] { ++served; });
      });
    }
  }
  EXPECT_EQ(served, 800);
}

}  // namespace
}  // namespace clsan::watch
