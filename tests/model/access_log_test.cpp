#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>
#include <set>

#include "base/footprint_key.h"
#include "model/command.h"

namespace clsan::model {
namespace {

// Few pitches, so that many footprints share one.
Footprint random_footprint(std::mt19937& random) {
  const std::size_t start = random() % 4000;
  if (random() % 4 == 0) return Range::of(start, 1 + random() % (1U << random() % 10));
  const std::size_t pitch = std::array{16, 24, 48, 100}[random() % 4];
  const Extent region{1 + random() % (random() % 2 == 0 ? 4 : pitch), 1 + random() % 8, 1 + random() % 5 / 3};
  return Footprint::strided(start, region, pitch, pitch * (region[1] + random() % 3) + random() % 3 / 2 * 10);
}

bool share_a_byte(const Footprint& a, const Footprint& b) {
  bool found = false;
  a.for_each_row([&](Range one) { b.for_each_row([&](Range other) { found |= one.overlaps(other); }); });
  return found;
}

TEST(AccessLog, OffersExactlyTheAccessesThatShareAByte) {
  std::mt19937 random(4);
  Command command;
  std::deque<Access> accesses;
  AccessLog<Access> log;
  for (int round = 0; round < 600; ++round) {
    Access& added = accesses.emplace_back(Access{{random_footprint(random)}});
    added.writes = round % 4 == 0 ? Certainty::no : Certainty::certain;
    added.command = &command;
    log.record(added);
    if (round % 3 == 0) log.forget(accesses[random() % accesses.size()]);

    const Footprint asked = random_footprint(random);
    std::multiset<const Access*> expected;
    std::multiset<const Access*> offered;
    for (const Access& access : accesses) {
      if (log.holds(access) && share_a_byte(access.bytes, asked)) expected.insert(&access);
    }
    const auto refuse = [&](const Access& access) { return offered.insert(&access) == offered.end(); };
    ASSERT_EQ(log.find(asked, refuse, SIZE_MAX), nullptr);
    ASSERT_EQ(offered, expected) << round;
  }
}

// Commands on two in-order queues and one that is not, some of which the host waits for.
TEST(AccessLog, FindsARaceJustWhereComparingAllPairsDoes) {
  std::mt19937 random(8);
  int races = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Order order;
    std::array<Lane, 3> lanes{{{1, true}, {2, true}, {3, false}}};
    AccessLog<HostAccess> log;
    Nodes commands;
    const auto complete = [&](const Nodes& nodes) {
      for (const NodePtr& node : order.complete(nodes)) log.forget(as_command(node).host[0]);
    };
    for (std::size_t count = 0, lane = 0; count < 40; ++count) {
      // Mostly the same queue, on which nothing needs the index.
      if (random() % 8 == 0) lane = random() % lanes.size();
      const auto command = std::make_shared<Command>();
      HostAccess& access = command->host.emplace_back();
      access.bytes = Range::of(random() % 12 * 8, 8 << random() % 3);
      access.writes = random() % 2 == 0 ? Certainty::certain : Certainty::no;
      access.command = command.get();
      const bool waits = count > 0 && random() % 3 == 0;
      order.place(*command, lanes.at(lane), Fence::none, waits ? Nodes{commands[random() % count]} : Nodes{});
      order.add(command, lanes.at(lane));

      const bool expected = std::ranges::any_of(commands, [&](const NodePtr& node) {
        const HostAccess& old = as_command(node).host[0];
        return likely(std::max(old.writes, access.writes)) && old.bytes.overlaps(access.bytes) &&
               unordered(as_command(node), *command);
      });
      ASSERT_EQ(log.find_race(access) != nullptr, expected) << trial;
      races += expected;
      log.record(access);
      commands.push_back(command);
      if (random() % 10 == 0) complete({commands[random() % commands.size()]});
    }
    complete(commands);
    ASSERT_TRUE(log.empty());
  }
  EXPECT_GT(races, 1000);
}

TEST(AccessLog, KeepsWhatAHeldBackCommandFollowsHoweverLateTheFirstSearch) {
  Order order;
  Lane lane{1, true};
  AccessLog<HostAccess> log;
  const auto gate = std::make_shared<Command>();
  order.add_gate(gate);
  Nodes commands;
  for (const Nodes& waits : {Nodes{}, Nodes{gate}}) {
    const auto command = std::make_shared<Command>();
    HostAccess& access = command->host.emplace_back();
    access.bytes = Range{0, 8};
    access.command = command.get();
    order.place(*command, lane, Fence::none, waits);
    order.add(command, lane);
    log.record(access);
    commands.push_back(command);
  }
  order.open_gate(gate);
  EXPECT_TRUE(log.holds(as_command(commands[0]).host[0]));
  for (const NodePtr& node : order.complete(commands)) log.forget(as_command(node).host[0]);
}

TEST(FootprintKey, ASearchAmongTilesLooksAtFewOfThem) {
  constexpr std::size_t kSide = 100;
  constexpr std::size_t kWidth = 24;
  constexpr std::size_t kPitch = kSide * kWidth;
  const auto tile = [](std::size_t index) {
    return Footprint::strided(12345 + index / kSide * 8 * kPitch + index % kSide * kWidth, {kWidth, 8, 1}, kPitch, 0);
  };
  std::multimap<FootprintKey, std::size_t> tiles;
  for (std::size_t index = 0; index < kSide * kSide; ++index) tiles.emplace(tile(index), index);

  for (std::size_t index = 0; index < kSide * kSide; index += 37) {
    std::size_t steps = 0;
    bool found = false;
    for (auto at = tiles.begin(); at != tiles.end(); ++steps) {
      const auto next = at->first.skip_for(tile(index));
      found |= !next && at->second == index;
      at = next ? tiles.lower_bound(*next) : std::next(at);
    }
    ASSERT_TRUE(found) << index;
    ASSERT_LT(steps, 32U) << index;
  }
}

}  // namespace
}  // namespace clsan::model
