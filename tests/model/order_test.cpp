#include "model/order.h"

#include <gtest/gtest.h>

#include <bitset>
#include <map>
#include <random>

namespace clsan::model {
namespace {

constexpr std::size_t kNodes = 128;
using Set = std::bitset<kNodes>;

// A random program, run on the Order and on a graph that has every edge of the specification spelled out.
class Twins {
 public:
  explicit Twins(unsigned seed) : random_(seed), rarely_waits_(seed % 2 == 0), most_waits_(seed % 5 == 0 ? 11 : 2) {
    for (std::uint32_t id = 1; id <= (seed % 3 == 0 ? 40 : 4); ++id) lanes_.push_back({id, random_() % 2 == 0});
    enqueued_.resize(lanes_.size());
    barriers_.resize(lanes_.size());
  }

  bool full() const { return nodes_.size() == kNodes; }

  void step() {
    const unsigned choice = random_() % 20;
    if (choice < 14 || nodes_.empty() || (rarely_waits_ && random_() % 4 != 0)) return enqueue();
    if (choice == 14) return add_gate();
    if (choice < 17) return open_gate(random_() % nodes_.size());
    if (choice < 19) return wait(random_() % nodes_.size());
    finish(random_() % lanes_.size());
  }

  // Asks little, so that most clocks are still missing when nodes complete.
  void sample(std::size_t clock_bytes) {
    for (int question = 0; question < 4; ++question) {
      const std::size_t later = random_() % nodes_.size();
      ASSERT_NO_FATAL_FAILURE(compare(random_() % nodes_.size(), later, clock_bytes));
    }
  }

  void compare_all(std::size_t clock_bytes) const {
    for (std::size_t later = 0; later < nodes_.size(); ++later) {
      ASSERT_EQ(nodes_[later]->pending(), !complete_[later]) << later;
      ASSERT_EQ(nodes_[later]->gated(), (ancestors_[later] & closed_).any()) << later;
      for (std::size_t earlier = 0; earlier < later; ++earlier) compare(earlier, later, clock_bytes);
    }
    std::vector<NodePtr> pending;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (!complete_[index] && !closed_[index]) pending.push_back(nodes_[index]);
    }
    ASSERT_EQ(std::vector(order_.pending().begin(), order_.pending().end()), pending);
    ASSERT_TRUE(std::equal(pending.rbegin(), pending.rend(), order_.pending().rbegin(), order_.pending().rend()));
  }

 private:
  void compare(std::size_t earlier, std::size_t later, std::size_t clock_bytes) const {
    ASSERT_EQ(Order::happens_before(*nodes_[earlier], *nodes_[later], clock_bytes),
              complete_[earlier] || ancestors_[later][earlier])
        << earlier << " before " << later;
    if (closed_[later] || (earlier + later) % 16 != 0 || clock_bytes == 0) return;
    ASSERT_EQ(Order::has_own_gate(*nodes_[later], *nodes_[earlier]),
              (ancestors_[later] & closed_ & ~ancestors_[earlier]).any())
        << later << " has a gate that " << earlier << " has not";
  }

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
    for (unsigned count = nodes_.empty() ? 0 : random_() % (most_waits_ + 1); count > 0; --count) {
      const std::size_t awaited = random_() % nodes_.size();
      direct.set(awaited);
      waits.push_back(nodes_[awaited]);
    }
    const std::size_t index = add(direct);
    enqueued_[lane].set(index);
    if (fence == Fence::barrier || fence == Fence::full_barrier) barriers_[lane].set(index);
    order_.place(*nodes_[index], lanes_[lane], fence, waits);
    if (random_() % 8 == 0) compare(random_() % nodes_.size(), index, 0);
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
  bool rarely_waits_;
  unsigned most_waits_;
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

// With no memory for clocks, with a little, and with enough.
TEST(Order, AgreesWithABruteForceGraph) {
  for (const std::size_t clock_bytes : {std::size_t{0}, std::size_t{2000}, SIZE_MAX}) {
    for (unsigned seed = 0; seed < 30; ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << clock_bytes << " bytes");
      Twins twins(seed);
      for (int steps = 1; !twins.full(); ++steps) {
        twins.step();
        ASSERT_NO_FATAL_FAILURE(steps % 48 == 0 ? twins.compare_all(clock_bytes) : twins.sample(clock_bytes));
      }
      ASSERT_NO_FATAL_FAILURE(twins.compare_all(clock_bytes));
    }
  }
  EXPECT_EQ(Clock::bytes_in_use(), 0U);
}

NodePtr enqueue(Order& order, Lane& lane, const Nodes& waits = {}) {
  auto node = std::make_shared<Node>();
  order.place(*node, lane, Fence::none, waits);
  order.add(node, lane);
  return node;
}

TEST(Order, AChainNeedsNoClockHoweverManyQueuesItCrosses) {
  for (const bool in_order : {true, false}) {
    Order order;
    std::vector<Lane> lanes;
    for (std::uint32_t id = 1; id <= 2000; ++id) lanes.push_back({id, in_order});
    std::vector<NodePtr> chain{enqueue(order, lanes.back())};
    for (std::size_t index = 0; index < 3 * lanes.size(); ++index) {
      chain.push_back(enqueue(order, lanes[index % lanes.size()], {chain.back()}));
      ASSERT_TRUE(Order::happens_before(*chain[index / 2], *chain.back()));
    }
    EXPECT_EQ(Clock::bytes_in_use(), 0U);
  }
}

TEST(Order, AChainThatGathersManyOthersSharesItsClocks) {
  constexpr std::size_t kSteps = 5000;
  Order order;
  Lane lane{1, false};
  const NodePtr stray = enqueue(order, lane);
  const NodePtr first = enqueue(order, lane);
  NodePtr last = enqueue(order, lane);
  for (std::size_t step = 0; step < kSteps; ++step) {
    last = enqueue(order, lane, {step == 0 ? first : enqueue(order, lane), last});
    ASSERT_TRUE(Order::happens_before(*first, *last));
    ASSERT_FALSE(Order::happens_before(*stray, *last));
  }
  EXPECT_LT(Clock::bytes_in_use(), kSteps * 400);
}

TEST(Clock, AgreesWithAPlainMap) {
  std::mt19937 random(3);
  std::vector<std::pair<Clock, std::map<std::uint32_t, std::uint64_t>>> clocks(8);
  for (int round = 0; round < 1000; ++round) {
    auto& [clock, plain] = clocks[random() % clocks.size()];
    const auto path = static_cast<std::uint32_t>(random() >> random() % 32);
    const std::uint64_t through = 1 + random() % 100;
    ASSERT_EQ(clock.at(path), plain[path]);
    clock.merge({path, through});
    plain[path] = std::max(plain[path], through);
    auto& other = clocks[random() % clocks.size()];
    clock.merge(other.first);
    for (const auto& [its_path, its] : other.second) plain[its_path] = std::max(plain[its_path], its);
    for (const auto& [each, expected] : plain) ASSERT_EQ(clock.at(each), expected) << round;
    if (round % 4 == 0) other = {};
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
  Lane other{2};
  EXPECT_TRUE(Order::happens_before(*a, *enqueue(order, other, {enqueue(order, other, {b})})));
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
