#include "model/handles.h"

#include <gtest/gtest.h>

#include "model/objects.h"

namespace clsan::model {
namespace {

class HandlesTest : public testing::Test {
 protected:
  static constexpr std::size_t kRemembered = 4096;

  void make_and_release(const void* handle) {
    handles_.add(handle, std::make_shared<Counted>(Counted{.references = 0}));
    handles_.retire(handle);
  }
  void release_others(std::size_t count) {
    while (count-- > 0) make_and_release(&others_[next_++]);
  }

  Handles<Counted> handles_;
  std::vector<char> others_ = std::vector<char>(4 * kRemembered);
  std::size_t next_ = 0;
};

TEST_F(HandlesTest, OnlyTheLatestReleasedAreRemembered) {
  release_others(kRemembered + 7);
  make_and_release(this);
  release_others(kRemembered - 1);
  EXPECT_TRUE(handles_.find(this));
  release_others(1);
  EXPECT_FALSE(handles_.find(this));
  EXPECT_EQ(handles_.size(), kRemembered);
}

TEST_F(HandlesTest, AHandleThatIsUsedAgainOutlastsItsEarlierRelease) {
  make_and_release(this);
  release_others(10);
  make_and_release(this);
  release_others(kRemembered - 1);
  EXPECT_TRUE(handles_.find(this));
  handles_.add(this, std::make_shared<Counted>());
  release_others(2 * kRemembered);
  EXPECT_TRUE(handles_.find(this));
}

TEST_F(HandlesTest, AnObjectThatIsRetainedAgainStays) {
  make_and_release(this);
  ++handles_.find(this)->references;
  release_others(2 * kRemembered);
  EXPECT_TRUE(handles_.find(this));
}

}  // namespace
}  // namespace clsan::model
