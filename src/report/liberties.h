#pragma once

#include <array>
#include <bitset>
#include <string_view>

namespace clsan::report {

// What the specification lets a driver do, and the harsh one does. `clsan bisect` suspects the earlier ones first.
enum class Liberty { delay, copies, pitches, poison };
constexpr std::array<std::string_view, 4> kLibertyNames{"delay", "copies", "pitches", "poison"};

struct Liberties : std::bitset<kLibertyNames.size()> {
  bool has(Liberty liberty) const { return test(static_cast<std::size_t>(liberty)); }
};

constexpr std::string_view name_of(Liberty liberty) { return kLibertyNames[static_cast<std::size_t>(liberty)]; }

}  // namespace clsan::report
