// A command that is accepted and then fails has ended, and has moved nothing.
#include <cstring>

#include "tests/layer/checked.h"

namespace {

constexpr cl_int kWaitFailed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

class Failed : public testing::TestWithParam<size_t> {};

TEST_P(Failed, ReadLeavesItsDestination) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* result = rig.host(2, size);
    fake::fail("clEnqueueReadBuffer");
    ASSERT_EQ(rig.wait(rig.start_read(rig.queue, buffer, result, size)), kWaitFailed);
    EXPECT_TRUE(all_are(result, 2, size));
    ASSERT_CL(rig.wait(rig.start_read(rig.queue, buffer, result, size)));
    EXPECT_TRUE(all_are(result, 1, size));
  });
}

// clFinish has no code for a failed command.
TEST_P(Failed, ReadLeavesItsDestinationAtAFinish) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(2, size);
    fake::fail("clEnqueueReadBuffer");
    rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    rig.finish();
    EXPECT_TRUE(all_are(result, 2, size));
  });
}

TEST_P(Failed, BlockingReadLeavesItsDestination) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* result = rig.host(2, size);
    fake::fail("clEnqueueReadBuffer");
    ASSERT_EQ(rig.cl.clEnqueueReadBuffer(rig.queue, buffer, CL_TRUE, 0, size, result, NO_EVENTS), kWaitFailed);
    EXPECT_TRUE(all_are(result, 2, size));
  });
}

TEST_P(Failed, ReadKeepsWhatAnEarlierOneBrought) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(0, size);
    rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    fake::fail("clEnqueueReadBuffer");
    rig.start_read(rig.queue, rig.buffer(2, size), result, size);
    rig.finish();
    EXPECT_TRUE(all_are(result, 1, size));
  });
}

TEST_P(Failed, ReadLeavesItsDestinationForItsCallback) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(2, size);
    fake::fail("clEnqueueReadBuffer");
    cl_event read = rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    rig.on_status(read, CL_COMPLETE,
                  [=](cl_int status) {
                    EXPECT_EQ(status, CL_OUT_OF_RESOURCES);
                    EXPECT_TRUE(all_are(result, 2, size));
                  })
        .wait();
  });
}

TEST_P(Failed, UserEventCancelsARead) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(2, size);
    cl_event gate = rig.user_event();
    cl_event read = rig.start_read(rig.queue, rig.buffer(1, size), result, size, {gate});
    ASSERT_CL(rig.cl.clSetUserEventStatus(gate, -1));
    ASSERT_EQ(rig.wait(read), kWaitFailed);
    EXPECT_TRUE(all_are(result, 2, size));
  });
}

TEST_P(Failed, WriteFreesItsSource) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* source = rig.host(2, size);
    fake::fail("clEnqueueWriteBuffer");
    ASSERT_EQ(rig.wait(rig.start_write(rig.queue, buffer, source, size)), kWaitFailed);
    std::memset(source, 3, size);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 1));
  });
}

TEST_P(Failed, MapCanBeUnmappedAndMadeAgain) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    fake::fail("clEnqueueMapBuffer");
    cl_event mapped = nullptr;
    Byte* view = rig.map(buffer, CL_MAP_READ, 0, size, &mapped);
    ASSERT_EQ(rig.wait(mapped), kWaitFailed);
    rig.start_unmap(buffer, view);
    view = rig.map(buffer, CL_MAP_READ, 0, size);
    EXPECT_TRUE(all_are(view, 1, size));
    rig.start_unmap(buffer, view);
  });
}

// clsan may hold the second read back until the first has been delivered, which now never happens.
TEST_P(Failed, ReadHoldsUpNoLaterCommand) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(3, 2 * size);
    fake::fail("clEnqueueReadBuffer");
    rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    ASSERT_CL(rig.wait(rig.start_read(rig.queue, rig.buffer(2, size), result + size / 2, size)));
    EXPECT_TRUE(all_are(result, 3, size / 2));
    EXPECT_TRUE(all_are(result + size / 2, 2, size));
  });
}

INSTANTIATE_TEST_SUITE_P(Sizes, Failed, testing::ValuesIn(kSizes));

}  // namespace
