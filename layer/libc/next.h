#pragma once

#include <dlfcn.h>

#include <atomic>

#include "arch/machine.h"

#define CLSAN_HOOK extern "C" __attribute__((visibility("default")))

// The definition that a hook stands in front of.
#define CLSAN_NEXT(function)                                                                           \
  [] {                                                                                                 \
    static constinit std::atomic<void*> found;                                                         \
    return reinterpret_cast<decltype(&(function))>(::clsan::layer::next_definition(found, #function)); \
  }()

namespace clsan::layer {

using Dlsym = void* (*)(void*, const char*);

// Plain dlsym would be clsan's own hook.
inline Dlsym real_dlsym() {
  static constinit std::atomic<void*> found;
  if (!found) found = dlvsym(RTLD_NEXT, "dlsym", CLSAN_DLSYM_VERSION);
  return reinterpret_cast<Dlsym>(found.load());
}

[[gnu::cold, gnu::noinline]] inline void* look_up_next(std::atomic<void*>& found, const char* name) {
  return found = real_dlsym()(RTLD_NEXT, name);
}

inline void* next_definition(std::atomic<void*>& found, const char* name) {
  void* const known = found.load(std::memory_order_relaxed);
  return known ? known : look_up_next(found, name);
}

inline const void* module_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

inline bool is_ours(const void* address) { return module_of(address) == module_of(reinterpret_cast<void*>(&is_ours)); }

}  // namespace clsan::layer
