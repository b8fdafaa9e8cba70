// Each NEW_TEST reaches the same bug. With IN_THE_TESTS, it makes the two calls itself.
#pragma once

#include <gtest/gtest.h>

#include "samples.h"

inline const Example& shared_device() {
  static const auto* const cl = new Example;
  return *cl;
}

inline int preview(Samples& samples) {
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
