#pragma once

#include <cstdint>

namespace clsan::arch {

// Where a call put its return address, given the callee's canonical frame address. Zero where that does not tell.
constexpr std::uintptr_t return_address_slot([[maybe_unused]] std::uintptr_t frame_address) {
#if defined(__x86_64__)
  return frame_address - sizeof(std::uintptr_t);
#else
  return 0;
#endif
}

}  // namespace clsan::arch
