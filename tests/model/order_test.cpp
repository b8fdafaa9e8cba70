#include "model/order.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace clsan::model {
namespace {

constexpr std::size_t kNodes = 96;
using Set = std::bitset<kNodes>;

// A random program, run on the Order and on a graph that has every edge of the specification spelled out.
class Twins {
 public:
  explicit Twins(unsigned seed) : random_(seed) {
    for (std::uint32_t id = 1; id <= 4; ++id) lanes_.push_back({id, random_() % 2 == 0});
    enqueued_.resize(lanes_.size());
    barriers_.resize(lanes_.size());
  }

  bool full() const { return nodes_.size() == kNodes; }

  void step() {
    const unsigned choice = random_() % 20;
    if (choice < 14 || nodes_.empty()) return enqueue();
    if (choice == 14) return add_gate();
    if (choice < 17) return open_gate(random_() % nodes_.size());
    if (choice < 19) return wait(random_() % nodes_.size());
    finish(random_() % lanes_.size());
  }

  void compare() const {
    for (std::size_t later = 0; later < nodes_.size(); ++later) {
      ASSERT_EQ(nodes_[later]->pending(), !complete_[later]) << later;
      ASSERT_EQ(nodes_[later]->gated(), (ancestors_[later] & closed_).any()) << later;
      for (std::size_t earlier = 0; earlier < later && !complete_[later]; ++earlier) {
        if (closed_[earlier] || closed_[later]) continue;
        ASSERT_EQ(Order::happens_before(*nodes_[earlier], *nodes_[later]),
                  complete_[earlier] || ancestors_[later][earlier])
            << earlier << " before " << later;
      }
    }
  }

 private:
  Set closure(const Set& direct) const {
    Set all;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (direct[index]) all |= ancestors_[index];
    }
    return all;
  }

  std::size_t add(const Set& direct) {
    ancestors_.push_back(closure(direct).set(nodes_.size()));
    nodes_.push_back(std::make_shared<Node>());
    return nodes_.size() - 1;
  }

  void enqueue() {
    const std::size_t lane = random_() % lanes_.size();
    const auto fence = random_() % 4 == 0 ? static_cast<Fence>(random_() % 4) : Fence::none;
    const bool follows_all = lanes_[lane].in_order || fence == Fence::marker || fence == Fence::full_barrier;
    Set direct = follows_all ? enqueued_[lane] : barriers_[lane];
    Nodes waits;
    for (unsigned count = nodes_.empty() ? 0 : random_() % 3; count > 0; --count) {
      const std::size_t awaited = random_() % nodes_.size();
      direct.set(awaited);
      waits.push_back(nodes_[awaited]);
    }
    const std::size_t index = add(direct);
    enqueued_[lane].set(index);
    if (fence == Fence::barrier || fence == Fence::full_barrier) barriers_[lane].set(index);
    order_.place(*nodes_[index], lanes_[lane], fence, waits);
    order_.add(nodes_[index], lanes_[lane]);
  }

  void add_gate() {
    closed_.set(add({}));
    order_.add_gate(nodes_.back());
  }

  void open_gate(std::size_t from) {
    for (std::size_t index = from; index < nodes_.size(); ++index) {
      if (!closed_[index]) continue;
      closed_.reset(index);
      complete_.set(index);
      order_.open_gate(nodes_[index]);
      return;
    }
  }

  // A wait that a closed gate would block for ever does not happen.
  void wait(std::size_t index) {
    if ((ancestors_[index] & closed_).any()) return;
    complete_ |= ancestors_[index];
    order_.complete({nodes_[index]});
  }

  void finish(std::size_t lane) {
    if ((closure(enqueued_[lane]) & closed_).any()) return;
    complete_ |= closure(enqueued_[lane]);
    order_.complete(lanes_[lane].frontier);
  }

  std::mt19937 random_;
  Order order_;
  std::vector<Lane> lanes_;
  std::vector<NodePtr> nodes_;
  std::vector<Set> ancestors_;  // with the node itself
  std::vector<Set> enqueued_;
  std::vector<Set> barriers_;
  Set closed_;
  Set complete_;

 public:
  // Gates and the commands behind them own each other.
  ~Twins() {
    while (closed_.any()) open_gate(0);
  }
};

TEST(Order, AgreesWithABruteForceGraph) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Twins twins(seed);
    for (int steps = 1; !twins.full(); ++steps) {
      twins.step();
      if (steps % 8 != 0) continue;
      ASSERT_NO_FATAL_FAILURE(twins.compare());
    }
  }
}

TEST(Order, WaitingForOneOfTwoConcurrentEnqueuesDoesNotCompleteTheOther) {
  Order order;
  Lane lane{1};
  const auto a = std::make_shared<Node>();
  const auto b = std::make_shared<Node>();
  order.place(*a, lane, Fence::none, {});
  order.place(*b, lane, Fence::none, {});
  order.add(a, lane);
  order.add(b, lane);
  EXPECT_TRUE(Order::happens_before(*a, *b)) << "an in-order queue never runs them at once";
  order.complete({b});
  EXPECT_TRUE(a->pending());
  order.complete(lane.frontier);
  EXPECT_FALSE(a->pending());
}

TEST(Order, CompletesALongChainWithoutRecursion) {
  Order order;
  Lane lane{1};
  for (int index = 0; index < 100'000; ++index) {
    const auto node = std::make_shared<Node>();
    order.place(*node, lane, Fence::none, {});
    order.add(node, lane);
  }
  EXPECT_EQ(order.complete(lane.frontier).size(), 100'000U);
  EXPECT_TRUE(order.pending().empty());
}

}  // namespace
}  // namespace clsan::model
