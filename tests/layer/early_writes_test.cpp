// A blocking write that returns while earlier commands still run, as on Intel's runtime.
#include <cstring>

#include "tests/layer/checked.h"

namespace {

void expect_clean_with_early_writes(const std::function<void(Rig&)>& program) { expect_clean(program, true); }

void write_now(Rig& rig, cl_mem buffer, const Byte* from, size_t size = kSize) {
  EXPECT_CL(rig.cl.clEnqueueWriteBuffer(rig.queue, buffer, CL_TRUE, 0, size, from, NO_EVENTS));
}

class EarlyWrite : public testing::TestWithParam<size_t> {};

TEST_P(EarlyWrite, APendingReadStillArrives) {
  const size_t size = GetParam();
  expect_clean_with_early_writes([=](Rig& rig) {
    Byte* result = rig.host(0, size);
    rig.start_read(rig.queue, rig.buffer(1, size), result, size);
    write_now(rig, rig.buffer(2), rig.host(3));
    rig.finish();
    EXPECT_TRUE(all_are(result, 1, size));
  });
}

TEST_P(EarlyWrite, APendingWriteStillHasItsSource) {
  const size_t size = GetParam();
  expect_clean_with_early_writes([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    rig.start_write(rig.queue, buffer, rig.host(2, size), size);
    write_now(rig, rig.buffer(3), rig.host(4));
    // Gives clsan a reason to use again whatever it took for the first write.
    rig.start_write(rig.queue, rig.buffer(5, size), rig.host(6, size), size);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 2));
  });
}

TEST_P(EarlyWrite, ItsSourceMayBeReusedAtOnce) {
  const size_t size = GetParam();
  expect_clean_with_early_writes([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    Byte* source = rig.host(2, size);
    rig.start_fill(rig.queue, buffer, 3, size);
    write_now(rig, buffer, source, size);
    std::memset(source, 4, size);
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 2));
  });
}

TEST_P(EarlyWrite, ItTakesWhatAPendingReadBrings) {
  const size_t size = GetParam();
  expect_clean_with_early_writes([=](Rig& rig) {
    cl_mem target = rig.buffer(1, size);
    Byte* between = rig.host(0, size);
    rig.start_read(rig.queue, rig.buffer(2, size), between, size);
    write_now(rig, target, between, size);
    EXPECT_TRUE(all_are(rig.contents(target, size), 2));
    EXPECT_TRUE(all_are(between, 2, size));
  });
}

TEST_P(EarlyWrite, APendingMapStillArrives) {
  const size_t size = GetParam();
  expect_clean_with_early_writes([=](Rig& rig) {
    cl_mem buffer = rig.buffer(1, size);
    rig.start_fill(rig.queue, buffer, 2, size);
    cl_event mapped = nullptr;
    Byte* view = rig.map(buffer, CL_MAP_READ, 0, size, &mapped);
    write_now(rig, rig.buffer(3), rig.host(4));
    ASSERT_CL(rig.wait(mapped));
    EXPECT_TRUE(all_are(view, 2, size));
    rig.start_unmap(buffer, view);
  });
}

TEST_P(EarlyWrite, APendingUnmapStillDelivers) {
  const size_t size = GetParam();
  expect_clean_with_early_writes([=](Rig& rig) {
    cl_mem buffer = rig.buffer_with(CL_MEM_USE_HOST_PTR, rig.host(1, size), size);
    Byte* view = rig.map(buffer, CL_MAP_WRITE, 0, size);
    std::memset(view, 2, size);
    rig.start_unmap(buffer, view);
    write_now(rig, rig.buffer(3), rig.host(4));
    EXPECT_TRUE(all_are(rig.contents(buffer, size), 2));
  });
}

INSTANTIATE_TEST_SUITE_P(Sizes, EarlyWrite, testing::ValuesIn(kSizes));

}  // namespace
