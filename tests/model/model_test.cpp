#include "model/model.h"

#include <gtest/gtest.h>

#include "model/host_copy.h"

namespace clsan::model {
namespace {

constexpr std::uintptr_t kHost = 0x10000;

class ModelTest : public testing::Test {
 protected:
  ~ModelTest() override {
    finish(*first_);
    finish(*second_);
  }

  // Returns whether it races with an earlier command.
  bool enqueue(const std::shared_ptr<Queue>& queue, const ObjectPtr& object, Range bytes, bool writes,
               Command::Kind kind = Command::Kind::other, Range host = {}) {
    last_ = std::make_shared<Command>();
    last_->kind = kind;
    last_->queue = queue;
    const Certainty written = writes ? Certainty::certain : Certainty::no;
    last_->accesses.push_back({{bytes + object->extent.begin, Certainty::certain, written}, object});
    if (!host.empty()) last_->host.push_back({{host, Certainty::no, Certainty::certain}});
    model_.place(*last_, Fence::none, {});
    model_.admit(last_);
    const bool races = object->storage->log.find_race(last_->accesses[0]) != nullptr;
    model_.record(last_);
    return races;
  }

  void finish(const Queue& queue) {
    for (const NodePtr& node : model_.complete(queue.lane.frontier)) model_.retire(as_command(node));
  }

  Model model_;
  char handles_[5]{};
  std::shared_ptr<Queue> first_ = model_.add_queue(&handles_[0], true, {});
  std::shared_ptr<Queue> second_ = model_.add_queue(&handles_[1], true, {});
  ObjectPtr buffer_ = model_.add_object(&handles_[2], "buffer", 1024, kHost, {});
  CommandPtr last_;
};

TEST_F(ModelTest, SubBuffersResolveToTheBytesOfTheirParent) {
  const ObjectPtr upper = model_.add_view(&handles_[3], "sub-buffer", *buffer_, {512, 1024}, {});
  EXPECT_FALSE(enqueue(first_, upper, {0, 16}, true));
  EXPECT_FALSE(enqueue(second_, buffer_, {0, 16}, false));
  EXPECT_TRUE(enqueue(second_, buffer_, {512, 516}, false));
}

TEST_F(ModelTest, AReadDoesNotSupersedeTheWriteBeforeIt) {
  enqueue(first_, buffer_, {0, 1024}, true);
  enqueue(first_, buffer_, {0, 1024}, false);
  EXPECT_TRUE(enqueue(second_, buffer_, {0, 4}, false));
}

TEST_F(ModelTest, NothingIsKeptOfCommandsThatTheHostHasWaitedFor) {
  enqueue(first_, buffer_, {0, 1024}, true);
  finish(*first_);
  EXPECT_TRUE(buffer_->storage->log.empty());
  EXPECT_FALSE(enqueue(second_, buffer_, {0, 1024}, true));
}

TEST_F(ModelTest, OnlyATransferToItsOwnPlaceRefreshesTheHostsCopy) {
  const HostCopy& copy = *buffer_->storage->host_copy;
  enqueue(first_, buffer_, {0, 1024}, true);
  enqueue(first_, buffer_, {0, 512}, false, Command::Kind::transfer, Range::of(2 * kHost, 512));
  EXPECT_FALSE(last_->in_place);
  EXPECT_TRUE(copy.stale_in({0, 1}));
  enqueue(first_, buffer_, {0, 512}, false, Command::Kind::transfer, Range::of(kHost, 512));
  EXPECT_TRUE(last_->in_place);
  EXPECT_FALSE(copy.stale_in({0, 512}));
  EXPECT_TRUE(copy.stale_in({512, 513}));
}

TEST_F(ModelTest, OnlyTheLatestInPlaceTransfersAreListed) {
  for (int count = 0; count < 1000; ++count)
    enqueue(first_, buffer_, {0, 512}, false, Command::Kind::transfer, Range::of(kHost, 512));
  const std::vector<Command*>& listed = buffer_->storage->in_place_transfers;
  EXPECT_EQ(listed.size(), kSearchLimit);
  EXPECT_EQ(listed.back(), last_.get());
  finish(*first_);
  EXPECT_TRUE(listed.empty());
}

TEST_F(ModelTest, AHandleThatIsReusedNamesTheNewObject) {
  buffer_->references = 0;
  model_.objects.retire(&handles_[2]);
  EXPECT_TRUE(model_.objects.find(&handles_[2])->dangling());
  model_.add_object(&handles_[2], "buffer", 16, 0, {});
  EXPECT_FALSE(model_.objects.find(&handles_[2])->dangling());
}

}  // namespace
}  // namespace clsan::model
