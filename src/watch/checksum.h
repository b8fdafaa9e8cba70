#pragma once

#include <cstdint>
#include <optional>

#include "base/footprint.h"

namespace clsan::watch {

// Empty if the memory cannot be read.
std::optional<std::uint64_t> checksum(const Footprint& bytes);

}  // namespace clsan::watch
