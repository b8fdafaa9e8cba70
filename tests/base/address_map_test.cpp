#include "base/address_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace clsan {
namespace {

TEST(AddressMap, AgreesWithAnOrderedMapWhileItGrowsAndShrinks) {
  std::mt19937 random(6);
  const std::vector<char> memory(3000);
  AddressMap<int> map;
  std::map<const void*, int> expected;
  for (int round = 1; round <= 120'000; ++round) {
    const void* const address = &memory[random() % memory.size()];
    const bool is_filling = round / 20'000 % 2 == 0;
    if (is_filling && random() % 4 != 0) {
      expected[address] = map[address] = round;
    } else {
      expected.erase(address);
      map.erase(address);
    }
    ASSERT_EQ(map.size(), expected.size());
    if (round % 500 != 0) continue;
    for (const char& byte : memory) ASSERT_EQ(map.find(&byte), expected.contains(&byte) ? expected[&byte] : 0);
    std::map<const void*, int> visited;
    map.for_each([&](const void* each, int value) { visited[each] = value; });
    ASSERT_EQ(visited, expected);
  }
}

TEST(AddressMap, HasNothingAtNull) {
  AddressMap<int> map;
  map[&map] = 1;
  map.erase(nullptr);
  EXPECT_EQ(map.find(nullptr), 0);
  EXPECT_EQ(map.size(), 1);
}

}  // namespace
}  // namespace clsan
