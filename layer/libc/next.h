// The definitions that the hooks stand in front of.
//
// A hook can run anywhere: inside malloc or dlerror, in a signal handler, or while another thread holds the dynamic
// linker's lock. So it never uses the program's allocator or the dynamic linker, and lets no exception out. All symbols
// are looked up together, when the library is loaded or at the first hook if that comes sooner.
#pragma once

#include <array>
#include <cstddef>

#define CLSAN_HOOK extern "C" __attribute__((visibility("default")))

// clang-format off
#define CLSAN_HOOKED(X) \
  X(malloc) X(free) X(calloc) X(realloc) X(memalign) X(aligned_alloc) X(posix_memalign) X(malloc_usable_size) \
  X(munmap) X(mremap) X(mprotect) X(madvise) X(mlock) X(mlock2) \
  X(sigaction) X(signal) X(__sysv_signal) X(sigprocmask) X(pthread_sigmask) \
  X(read) X(pread) X(pread64) X(recv) X(recvfrom) X(getrandom) X(getentropy) X(fread) X(fread_unlocked) \
  X(__read_chk) X(__pread_chk) X(__pread64_chk) X(__recv_chk) X(__recvfrom_chk) X(__fread_chk) \
  X(__fread_unlocked_chk) X(write) X(pwrite) X(pwrite64) X(send) X(sendto) X(fwrite) X(fwrite_unlocked) \
  X(readv) X(preadv) X(preadv64) X(preadv2) X(preadv64v2) X(writev) X(pwritev) X(pwritev64) X(pwritev2) \
  X(pwritev64v2) X(recvmsg) X(sendmsg)
// clang-format on

#define CLSAN_NEXT(function) \
  reinterpret_cast<decltype(&(function))>(::clsan::layer::next_definition(::clsan::layer::Hooked::next_##function))

namespace clsan::layer {

#define CLSAN_ENUMERATE(function) next_##function,
enum class Hooked { CLSAN_HOOKED(CLSAN_ENUMERATE) count_ };
#define CLSAN_NAME(function) #function,
inline constexpr const char* kHookedNames[] = {CLSAN_HOOKED(CLSAN_NAME)};

inline constinit std::array<void*, static_cast<std::size_t>(Hooked::count_)> next_definitions{};

[[gnu::cold]] void find_next_definitions();

inline void* next_definition(Hooked function) {
  void* const& found = next_definitions[static_cast<std::size_t>(function)];
  if (!found) [[unlikely]] {
    find_next_definitions();
  }
  return found;
}

using Dlsym = void* (*)(void*, const char*);

// Plain dlsym would be clsan's own hook.
Dlsym real_dlsym();

// These ask the dynamic linker.
const void* module_of(const void* address);
bool is_ours(const void* address);

}  // namespace clsan::layer
