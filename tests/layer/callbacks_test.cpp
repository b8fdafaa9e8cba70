// The program's code on the driver's threads: callbacks and native kernels.
#include <cstring>

#include "tests/layer/checked.h"

namespace {

class OnDriverThread : public testing::TestWithParam<size_t> {};

TEST_P(OnDriverThread, ACallbackSeesTheResultOfItsRead) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(0, size);
    cl_event read = rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    rig.on_status(read, CL_COMPLETE,
                  [=](cl_int status) {
                    EXPECT_EQ(status, CL_COMPLETE);
                    EXPECT_TRUE(all_are(result, 1, size));
                    std::memset(result, 2, size);
                  })
        .wait();
    rig.finish();
    EXPECT_TRUE(all_are(result, 2, size));
  });
}

TEST_P(OnDriverThread, ACallbackAndTheWaitingHostBothSeeTheResult) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(0, size);
    cl_event read = rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    const auto ran = rig.on_status(read, CL_COMPLETE, [=](cl_int) { EXPECT_TRUE(all_are(result, 1, size)); });
    EXPECT_CL(rig.wait(read));
    EXPECT_TRUE(all_are(result, 1, size));
    ran.wait();
  });
}

TEST_P(OnDriverThread, ACallbackFillsAndUnmapsItsMap) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    cl_event mapped = nullptr;
    Byte* view = rig.map(buffer, CL_MAP_WRITE, 0, size, &mapped);
    rig.on_status(mapped, CL_COMPLETE,
                  [=, &rig](cl_int) {
                    EXPECT_TRUE(all_are(view, 1, size));
                    std::memset(view, 2, size);
                    EXPECT_CL(rig.cl.clEnqueueUnmapMemObject(rig.queue, buffer, view, NO_EVENTS));
                  })
        .wait();
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 2));
  });
}

TEST_P(OnDriverThread, ACallbackOrdersTwoQueues) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem target = rig.buffer(1, size);
    Byte* between = rig.host(0, size);
    cl_event gate = rig.user_event();
    cl_event read = rig.start_read(rig.other_queue, rig.buffer(2, size), between, size);
    rig.start_write(rig.queue, target, between, size, {gate});
    const auto ran =
        rig.on_status(read, CL_COMPLETE, [&](cl_int) { EXPECT_CL(rig.cl.clSetUserEventStatus(gate, CL_COMPLETE)); });
    EXPECT_TRUE(all_are(rig.contents(target, size), 2));
    ran.wait();
  });
}

TEST_P(OnDriverThread, ARunningCallbackLeavesTheReadAlone) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(0, size);
    cl_event read = rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    rig.on_status(read, CL_RUNNING, [](cl_int status) { EXPECT_EQ(status, CL_RUNNING); }).wait();
    ASSERT_CL(rig.wait(read));
    EXPECT_TRUE(all_are(result, 1, size));
  });
}

TEST_P(OnDriverThread, ANativeKernelWorksBetweenAReadAndAWrite) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* between = rig.host(0, size);
    rig.start_read(rig.queue, buffer, between, size);
    rig.start_native(rig.queue, [=] {
      EXPECT_TRUE(all_are(between, 1, size));
      std::memset(between, 2, size);
    });
    rig.start_write(rig.queue, buffer, between, size);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 2));
  });
}

TEST_P(OnDriverThread, ANativeKernelUsesMemoryBeforeARead) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* result = rig.host(1, size);
    rig.start_native(rig.queue, [=] {
      EXPECT_TRUE(all_are(result, 1, size));
      std::memset(result, 2, size);
    });
    ASSERT_CL(rig.wait(rig.start_read(rig.queue, rig.buffer(3, size), result, size)));
    EXPECT_TRUE(all_are(result, 3, size));
  });
}

TEST_P(OnDriverThread, ANativeKernelWorksBetweenAMapAndItsUnmap) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* view = rig.map(buffer, CL_MAP_WRITE, 0, size);
    rig.start_native(rig.queue, [=] { std::memset(view, 2, size); });
    rig.start_unmap(buffer, view);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 2));
  });
}

TEST_P(OnDriverThread, ADestructorHasTheHostPointerBack) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    Byte* storage = rig.host(1, size);
    Byte* result = rig.host(0, size);
    cl_mem buffer = rig.buffer_with(CL_MEM_USE_HOST_PTR, storage, size);
    rig.start_fill(rig.queue, buffer, 2, size);
    rig.start_read(rig.queue, buffer, result, size);
    const auto ran = rig.on_destruction(buffer, [=] { std::memset(storage, 3, size); });
    rig.release(buffer);
    ASSERT_CL(rig.cl.clFlush(rig.queue));
    ran.wait();
    rig.finish();
    EXPECT_TRUE(all_are(result, 2, size));
    EXPECT_TRUE(all_are(storage, 3, size));
  });
}

INSTANTIATE_TEST_SUITE_P(Sizes, OnDriverThread, testing::ValuesIn(kSizes));

}  // namespace
