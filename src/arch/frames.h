// Where the frames of a stack keep their return addresses.
#pragma once

#include <unwind.h>

#include <cstdint>

namespace clsan::arch {

#if defined(__x86_64__)

// Where the unwinder found the address at which this frame goes on. Zero if that is not known.
inline std::uintptr_t return_address_slot(_Unwind_Context* frame) {
  return _Unwind_GetCFA(frame) - sizeof(std::uintptr_t);
}

// The address that such a slot stands for.
inline std::uintptr_t return_address_in(std::uintptr_t slot_value) { return slot_value; }

#else

// A function saves x30 wherever it likes. No call tells where, but libgcc's context starts with the places of the saved
// registers. What another unwinder has there is unlikely to point into the stack, and the caller checks what it holds.
inline std::uintptr_t return_address_slot(_Unwind_Context* frame) {
  const std::uintptr_t slot = reinterpret_cast<const std::uintptr_t*>(frame)[30];
  const std::uintptr_t end = _Unwind_GetCFA(frame);
  constexpr std::uintptr_t kLargestFrame = 64 << 20;
  const bool is_in_stack = slot > reinterpret_cast<std::uintptr_t>(&end) && slot < end && end - slot < kLargestFrame;
  return is_in_stack && slot % sizeof slot == 0 ? slot : 0;
}

// Without the signature of pointer authentication. Hint 7 is xpaclri, which older processors ignore.
inline std::uintptr_t return_address_in(std::uintptr_t slot_value) {
  asm("mov x30, %0\nhint 7\nmov %0, x30" : "+r"(slot_value) : : "x30");
  return slot_value;
}

#endif

}  // namespace clsan::arch
