#pragma once

#include <cstdint>
#include <string_view>

namespace clsan::report {

// The same on every machine and in every version: fingerprints rest on it.
std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0);

// For keys that stay inside the process.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = ((seed * 0x9e3779b97f4a7c15U) ^ value) * 0xd6e8feb86659fd93U;
  return product ^ (product >> 32U);
}

}  // namespace clsan::report
