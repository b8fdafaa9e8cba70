// A call that the driver refuses leaves the program's memory as it was, and can be made again.
#include <cstring>

#include "tests/layer/checked.h"

namespace {

class Refused : public testing::TestWithParam<size_t> {};

TEST_P(Refused, Read) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* result = rig.host(2, size);
    for (const cl_bool blocking : {CL_FALSE, CL_TRUE}) {
      fake::refuse("clEnqueueReadBuffer");
      cl_event done = nullptr;
      ASSERT_EQ(rig.cl.clEnqueueReadBuffer(rig.queue, buffer, blocking, 0, size, result, 0, nullptr, &done),
                CL_OUT_OF_RESOURCES);
      EXPECT_EQ(done, nullptr);
      EXPECT_TRUE(all_are(result, 2, size));
      std::memset(result, 2, size);
    }
    ASSERT_CL(rig.wait(rig.start_read(rig.queue, buffer, result, size)));
    EXPECT_TRUE(all_are(result, 1, size));
  });
}

TEST_P(Refused, ReadThatOverlapsAPendingOne) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem second = rig.buffer(2, size);
    Byte* result = rig.host(3, 2 * size);
    rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    fake::refuse("clEnqueueReadBuffer");
    ASSERT_EQ(rig.cl.clEnqueueReadBuffer(rig.queue, second, CL_FALSE, 0, size, result + size / 2, NO_EVENTS),
              CL_OUT_OF_RESOURCES);
    rig.finish();
    EXPECT_TRUE(all_are(result, 1, size));
    EXPECT_TRUE(all_are(result + size, 3, size));
  });
}

TEST_P(Refused, Write) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* source = rig.host(2, size);
    fake::refuse("clEnqueueWriteBuffer");
    ASSERT_EQ(rig.cl.clEnqueueWriteBuffer(rig.queue, buffer, CL_FALSE, 0, size, source, NO_EVENTS),
              CL_OUT_OF_RESOURCES);
    EXPECT_TRUE(all_are(source, 2, size));
    std::memset(source, 3, size);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 1));
    rig.start_write(rig.queue, buffer, source, size);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 3));
  });
}

cl_mem buffer_of_ones(Rig& rig, cl_mem_flags flags, size_t size) {
  return rig.buffer_with(flags, rig.host(1, size), size);
}

TEST_P(Refused, Map) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    for (const cl_mem_flags flags : {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR}) {
      cl_mem buffer = buffer_of_ones(rig, flags, size);
      fake::refuse("clEnqueueMapBuffer");
      cl_int status = CL_SUCCESS;
      ASSERT_EQ(rig.cl.clEnqueueMapBuffer(rig.queue, buffer, CL_FALSE, CL_MAP_WRITE, 0, size, NO_EVENTS, &status),
                nullptr);
      EXPECT_EQ(status, CL_OUT_OF_RESOURCES);
      EXPECT_TRUE(all_are(rig.contents(buffer, size), 1));
      Byte* view = rig.map(buffer, CL_MAP_WRITE, 0, size);
      EXPECT_TRUE(all_are(view, 1, size));
      rig.start_unmap(buffer, view);
    }
  });
}

TEST_P(Refused, Unmap) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    for (const cl_mem_flags flags : {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR}) {
      cl_mem buffer = buffer_of_ones(rig, flags, size);
      Byte* view = rig.map(buffer, CL_MAP_WRITE, 0, size);
      std::memset(view, 2, size);
      fake::refuse("clEnqueueUnmapMemObject");
      ASSERT_EQ(rig.cl.clEnqueueUnmapMemObject(rig.queue, buffer, view, NO_EVENTS), CL_OUT_OF_RESOURCES);
      EXPECT_TRUE(all_are(view, 2, size));
      std::memset(view, 3, size);
      rig.start_unmap(buffer, view);
      EXPECT_TRUE(all_are(rig.contents(buffer, size), 3));
    }
  });
}

TEST_P(Refused, UnmapBehindAReadIntoTheMap) {
  const size_t size = GetParam();
  expect_clean([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* view = rig.map(buffer, CL_MAP_WRITE, 0, size);
    rig.start_read(rig.queue, rig.buffer(2, size), view, size);
    fake::refuse("clEnqueueUnmapMemObject");
    ASSERT_EQ(rig.cl.clEnqueueUnmapMemObject(rig.queue, buffer, view, NO_EVENTS), CL_OUT_OF_RESOURCES);
    rig.start_unmap(buffer, view);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 2));
  });
}

// The program makes none of these calls. If clsan does, it must get by without them.
TEST_P(Refused, CallsOfClsansOwn) {
  const size_t size = GetParam();
  for (const char* function : {"clCreateUserEvent", "clSetEventCallback", "clEnqueueMarkerWithWaitList"}) {
    SCOPED_TRACE(function);
    expect_clean([=](Rig& rig) {
      cl_mem target = rig.buffer(1, size);
      Byte* between = rig.host(0, 2 * size);
      Byte* view = rig.map(target, CL_MAP_WRITE, 0, size);
      fake::refuse(function);
      rig.start_read(rig.queue, rig.buffer(2, size), between, size);
      rig.start_read(rig.queue, rig.buffer(3, size), between + size / 2, size);
      rig.start_read(rig.queue, rig.buffer(4, size), view, size);
      rig.start_unmap(target, view);
      EXPECT_TRUE(all_are(rig.contents(target, size), 4));
      EXPECT_TRUE(all_are(between, 2, size / 2));
      EXPECT_TRUE(all_are(between + size / 2, 3, size));
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, Refused, testing::ValuesIn(kSizes));

TEST(RefusedCommand, RacesWithNothing) {
  expect_clean([](Rig& rig) {
    cl_mem buffer = rig.buffer(1);
    const Byte value = 2;
    fake::refuse("clEnqueueFillBuffer");
    ASSERT_EQ(rig.cl.clEnqueueFillBuffer(rig.other_queue, buffer, &value, 1, 0, kSize, NO_EVENTS), CL_OUT_OF_RESOURCES);
    EXPECT_TRUE(all_are(rig.contents(buffer), 1));
  });
}

TEST(RefusedWait, ProvesNothing) {
  expect_only_when_wrong("error: command-race", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    rig.start_fill(rig.other_queue, buffer, 2);
    fake::run_until_idle();
    if (wrong) fake::refuse("clFinish");
    EXPECT_EQ(rig.cl.clFinish(rig.other_queue), wrong ? CL_OUT_OF_RESOURCES : CL_SUCCESS);
    rig.start_fill(rig.queue, buffer, 3);
  });
}

}  // namespace
