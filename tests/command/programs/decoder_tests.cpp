// A suite that passes, although three of its tests reach a bug.

#include <gtest/gtest.h>

#include <csignal>

#include "../../../docs/rules/example.h"

namespace {

int first_pixel(bool unmap_first) {
  Example cl;
  cl_mem buffer = cl.new_buffer(7);
  int* pixels = cl.map(buffer, CL_TRUE, CL_MAP_READ);
  if (unmap_first) clEnqueueUnmapMemObject(cl.queue, buffer, pixels, NO_EVENTS);
  return pixels[0];  // reported here
}

TEST(Decoder, Correct) { EXPECT_EQ(first_pixel(false), 7); }

TEST(Decoder, Buggy) { EXPECT_EQ(first_pixel(true), 7); }

TEST(DecoderDeathTest, Exits) { EXPECT_EXIT(std::exit(first_pixel(true) - 7), testing::ExitedWithCode(0), ""); }

TEST(DecoderDeathTest, Aborts) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(
      {
        show(first_pixel(true));
        std::abort();
      },
      testing::KilledBySignal(SIGABRT), "");
}

}  // namespace
