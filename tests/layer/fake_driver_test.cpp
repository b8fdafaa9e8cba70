// The driver does take the liberties that the other tests count on, and no others.
#include <cstring>
#include <mutex>
#include <set>

#include "tests/layer/rig.h"

namespace {

// Nothing runs until it is waited for.
constexpr fake::Settings kOnDemand{.pace = fake::Pace::lazy, .delay = std::chrono::hours(1)};

// Of two commands on a queue, which of them started first. A user event makes them ready at the same moment.
std::set<int> first_to_start(cl_command_queue_properties properties, bool barrier) {
  std::set<int> seen;
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    Rig rig(fake::dispatch(), {.seed = seed, .pace = fake::Pace::eager});
    cl_command_queue queue = rig.add_queue(properties);
    cl_event gate = rig.user_event();
    EXPECT_CL(rig.cl.clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr));
    std::once_flag once;
    for (const int command : {0, 1}) {
      rig.start_native(queue, [&, command] { std::call_once(once, [&] { seen.insert(command); }); });
      EXPECT_CL((barrier ? rig.cl.clEnqueueBarrierWithWaitList : rig.cl.clEnqueueMarkerWithWaitList)(queue, NO_EVENTS));
    }
    EXPECT_CL(rig.cl.clSetUserEventStatus(gate, CL_COMPLETE));
    rig.finish();
  }
  return seen;
}

TEST(FakeDriver, ReordersOnlyWhereItMay) {
  EXPECT_THAT(first_to_start(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, false), testing::ElementsAre(0, 1));
  EXPECT_THAT(first_to_start(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, true), testing::ElementsAre(0));
  EXPECT_THAT(first_to_start(0, false), testing::ElementsAre(0));
}

TEST(FakeDriver, OnlyTheCpuWorksInTheHostPointer) {
  for (const bool cpu : {false, true}) {
    Rig rig(fake::dispatch(), {.cpu = cpu});
    Byte* storage = rig.host(1);
    cl_mem buffer = rig.buffer_with(CL_MEM_USE_HOST_PTR, storage);
    ASSERT_CL(rig.wait(rig.start_fill(rig.queue, buffer, 2)));
    EXPECT_TRUE(all_are(storage, cpu ? 2 : 1));
    ASSERT_EQ(rig.map(buffer, CL_MAP_READ), storage);
    EXPECT_TRUE(all_are(storage, 2));
    rig.start_unmap(buffer, storage);
  }
}

TEST(FakeDriver, AMapIsFilledWhenItRunsAndAMapForReadingIsNotCopiedBack) {
  Rig rig(fake::dispatch(), kOnDemand);
  cl_mem buffer = rig.buffer(1);
  cl_event mapped = nullptr;
  Byte* view = rig.map(buffer, CL_MAP_READ, 0, kSize, &mapped);
  EXPECT_FALSE(all_are(view, 1));
  ASSERT_CL(rig.wait(mapped));
  EXPECT_TRUE(all_are(view, 1));
  view[0] = 2;
  rig.start_unmap(buffer, view);
  EXPECT_TRUE(all_are(rig.contents(buffer), 1));
}

TEST(FakeDriver, ABlockingWriteReturnsEarlyUnlessItsSourceIsStillToCome) {
  fake::Settings settings = kOnDemand;
  settings.early_writes = true;
  Rig rig(fake::dispatch(), settings);
  cl_mem target = rig.buffer(0);
  Byte* result = rig.host(0);
  rig.start_read(rig.queue, rig.buffer(1), result);
  Byte* source = rig.host(2);
  ASSERT_CL(rig.cl.clEnqueueWriteBuffer(rig.queue, target, CL_TRUE, 0, kSize, source, NO_EVENTS));
  EXPECT_TRUE(all_are(result, 0));
  std::memset(source, 3, kSize);
  ASSERT_CL(rig.cl.clEnqueueWriteBuffer(rig.queue, target, CL_TRUE, 0, 1, result, NO_EVENTS));
  EXPECT_TRUE(all_are(result, 1));
  const Bytes contents = rig.contents(target);
  EXPECT_EQ(contents[0], 1);
  EXPECT_TRUE(all_are(&contents[1], 2, kSize - 1));
}

TEST(FakeDriver, RefusesOnlyTheNthCall) {
  Rig rig(fake::dispatch(), {});
  fake::refuse("clFlush", 2);
  EXPECT_CL(rig.cl.clFlush(rig.queue));
  EXPECT_EQ(rig.cl.clFlush(rig.queue), CL_OUT_OF_RESOURCES);
  EXPECT_CL(rig.cl.clFlush(rig.queue));
}

TEST(FakeDriver, AFailurePassesAlongWaitListsOnly) {
  Rig rig(fake::dispatch(), {});
  cl_mem buffer = rig.buffer(1);
  fake::fail("clEnqueueFillBuffer");
  cl_event failed = rig.start_fill(rig.queue, buffer, 2);
  cl_event waiter = rig.start_fill(rig.queue, buffer, 3, kSize, {failed});
  EXPECT_EQ(rig.wait(waiter), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_TRUE(all_are(rig.contents(buffer), 1));
}

TEST(FakeDriver, AnObjectLivesUntilItsCommandsHaveEnded) {
  Rig rig(fake::dispatch(), kOnDemand);
  cl_mem buffer = rig.buffer(1);
  rig.start_fill(rig.queue, buffer, 2);
  bool destroyed = false;
  rig.on_destruction(buffer, [&] { destroyed = true; });
  rig.release(buffer);
  EXPECT_FALSE(destroyed);
  fake::run_until_idle();
  EXPECT_TRUE(destroyed);
}

}  // namespace
