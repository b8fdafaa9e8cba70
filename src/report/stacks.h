#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "report/finding.h"

namespace clsan::report {

// Where a function was called from: the return address and the canonical frame address.
struct Caller {
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
};

[[gnu::always_inline]] inline Caller caller() {
  return {reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)),
          reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa())};
}

// The calling thread's stack, without clsan's own frames. Cheap enough for every OpenCL call.
StackId capture_stack();
// The same from one of its callers outwards, which spares looking at the frames between.
StackId capture_stack(Caller from);

// A stack as a signal handler may take it: no lock, no allocation, little stack space.
struct RawStack {
  std::array<std::uintptr_t, 32> frames;
  std::size_t depth = 0;
  const void* python_thread = nullptr;
};

// Starts at the interrupted instruction.
void capture_interrupted_stack(RawStack& out, std::uintptr_t interrupted_pc);

// For a handler that was not told where the signal struck.
void capture_signalled_stack(RawStack& out);

// May run on another thread, while the interrupted one waits.
StackId intern(const RawStack& stack);

// Where a frame keeps its return address. While the frame lives, the slot holds that value.
struct FrameMark {
  std::uintptr_t slot = 0;
  std::uintptr_t value = 0;
  std::uintptr_t end = 0;  // of the frame, which on AArch64 goes on above the slot

  auto operator<=>(const FrameMark&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The frame of the calling thread that holds `address`, and then its callers, as far as they are among the
// innermost 47. As cheap as capture_stack().
std::vector<FrameMark> frames_from(std::uintptr_t address);

}  // namespace clsan::report
