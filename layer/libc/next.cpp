#include "layer/libc/next.h"

#include <dlfcn.h>

#include <atomic>

#include "arch/machine.h"

namespace clsan::layer {

Dlsym real_dlsym() {
  static constinit std::atomic<void*> found;
  if (!found) found = dlvsym(RTLD_NEXT, "dlsym", CLSAN_DLSYM_VERSION);
  return reinterpret_cast<Dlsym>(found.load());
}

// Before a second thread can exist, since making one allocates. The allocator comes first, for dlsym's own use.
[[gnu::constructor]] void find_next_definitions() {
  for (std::size_t index = 0; index < next_definitions.size(); ++index) {
    if (!next_definitions[index]) next_definitions[index] = real_dlsym()(RTLD_NEXT, kHookedNames[index]);
  }
}

const void* module_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

bool is_ours(const void* address) { return module_of(address) == module_of(reinterpret_cast<void*>(&is_ours)); }

}  // namespace clsan::layer
