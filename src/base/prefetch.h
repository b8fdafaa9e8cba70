#pragma once

#include <cstddef>

namespace clsan {

// With thousands of objects or commands in use, their records leave the processor's caches between uses. Fetched
// ahead, they arrive together or while the driver works. Null and dangling pointers do no harm.
[[gnu::always_inline]] inline void prefetch(const void* start, std::size_t size) {
  constexpr std::size_t kLine = 64;
  for (std::size_t at = 0; at < size; at += kLine) __builtin_prefetch(static_cast<const char*>(start) + at);
}

template <class T>
[[gnu::always_inline]] inline void prefetch(const T* record) {
  prefetch(record, sizeof(T));
}

}  // namespace clsan
