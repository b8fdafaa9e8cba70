#pragma once

#include <cstdint>
#include <optional>

#include "base/footprint.h"

namespace clsan::watch {

// Empty if the memory cannot be read.
std::optional<std::uint64_t> checksum(const Footprint& bytes);

// `bytes` if summing them is cheap; else evenly spread pieces of them, from the start on.
Footprint sample_of(const Footprint& bytes);

}  // namespace clsan::watch
