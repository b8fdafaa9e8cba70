// 500 tests that reach one bug. With IN_THE_TESTS, each test makes the two calls itself.

#include <gtest/gtest.h>

#include "samples.h"

const Example& shared_device() {
  static const auto* const cl = new Example;
  return *cl;
}

int preview(Samples& samples) {
  samples.download();
  return samples.middle();
}

#ifdef IN_THE_TESTS
#define CALLS (samples.download(), samples.middle())
#else
#define CALLS preview(samples)
#endif
#define NEW_TEST(name)                \
  TEST(Preview, name) {               \
    Samples samples(shared_device()); \
    EXPECT_GE(CALLS, 0);              \
  }

#include "tests.inc"
