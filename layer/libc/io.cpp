// Hooks on the calls that hand the program's memory to the kernel, where a guard would fail them with EFAULT.
#undef _FORTIFY_SOURCE
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "layer/libc/host_events.h"
#include "layer/libc/next.h"
#include "watch/signals.h"

#undef fread_unlocked
#undef fwrite_unlocked

using namespace clsan::layer;
using clsan::Range;
using std::size_t;

namespace {

constexpr bool kLoad = false;
constexpr bool kStore = true;

bool anything_watched() { return !program_memory.empty() || !view_memory.empty(); }

// A bad pointer must get the kernel's EFAULT, not a crash here.
void vector_access(const char* function, const iovec* parts, size_t count, bool store) {
  if (!anything_watched() || count > IOV_MAX) return;
  for (size_t index = 0; index < count; ++index) {
    iovec part{};
    if (!clsan::watch::survive_faults([&] { part = parts[index]; })) return;
    library_access(function, Range::of(part.iov_base, part.iov_len), store);
  }
}

void message_access(const char* function, const msghdr* message, bool store) {
  msghdr copy{};
  if (!anything_watched() || !clsan::watch::survive_faults([&] { copy = *message; })) return;
  vector_access(function, copy.msg_iov, copy.msg_iovlen, store);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CLSAN_IO(Result, function, parameters, arguments, access) \
  CLSAN_HOOK Result function parameters {                         \
    access;                                                       \
    return CLSAN_NEXT(function) arguments;                        \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define CLSAN_BYTES(size, store) \
  library_access(__func__, Range::of(reinterpret_cast<std::uintptr_t>(data), size), store)
#define CLSAN_PARTS(store) vector_access(__func__, parts, count, store)

// clang-format off
CLSAN_IO(ssize_t, read, (int file, void* data, size_t size), (file, data, size), CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, pread, (int file, void* data, size_t size, off_t at), (file, data, size, at), CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, pread64, (int file, void* data, size_t size, off64_t at), (file, data, size, at), CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, recv, (int file, void* data, size_t size, int flags), (file, data, size, flags), CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, recvfrom, (int file, void* data, size_t size, int flags, sockaddr* from, socklen_t* length),
         (file, data, size, flags, from, length), CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, getrandom, (void* data, size_t size, unsigned flags), (data, size, flags), CLSAN_BYTES(size, kStore))
CLSAN_IO(int, getentropy, (void* data, size_t size), (data, size), CLSAN_BYTES(size, kStore))
CLSAN_IO(size_t, fread, (void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_BYTES(size * count, kStore))
CLSAN_IO(size_t, fread_unlocked, (void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_BYTES(size * count, kStore))

// What _FORTIFY_SOURCE turns those into.
CLSAN_IO(ssize_t, __read_chk, (int file, void* data, size_t size, size_t room), (file, data, size, room),
         CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, __pread_chk, (int file, void* data, size_t size, off_t at, size_t room), (file, data, size, at, room),
         CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, __pread64_chk, (int file, void* data, size_t size, off64_t at, size_t room),
         (file, data, size, at, room), CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, __recv_chk, (int file, void* data, size_t size, size_t room, int flags),
         (file, data, size, room, flags), CLSAN_BYTES(size, kStore))
CLSAN_IO(ssize_t, __recvfrom_chk, (int file, void* data, size_t size, size_t room, int flags, sockaddr* from, socklen_t* length),
         (file, data, size, room, flags, from, length), CLSAN_BYTES(size, kStore))
CLSAN_IO(size_t, __fread_chk, (void* data, size_t room, size_t size, size_t count, FILE* file),
         (data, room, size, count, file), CLSAN_BYTES(size * count, kStore))
CLSAN_IO(size_t, __fread_unlocked_chk, (void* data, size_t room, size_t size, size_t count, FILE* file),
         (data, room, size, count, file), CLSAN_BYTES(size * count, kStore))

CLSAN_IO(ssize_t, write, (int file, const void* data, size_t size), (file, data, size), CLSAN_BYTES(size, kLoad))
CLSAN_IO(ssize_t, pwrite, (int file, const void* data, size_t size, off_t at), (file, data, size, at), CLSAN_BYTES(size, kLoad))
CLSAN_IO(ssize_t, pwrite64, (int file, const void* data, size_t size, off64_t at), (file, data, size, at), CLSAN_BYTES(size, kLoad))
CLSAN_IO(ssize_t, send, (int file, const void* data, size_t size, int flags), (file, data, size, flags), CLSAN_BYTES(size, kLoad))
CLSAN_IO(ssize_t, sendto, (int file, const void* data, size_t size, int flags, const sockaddr* to, socklen_t length),
         (file, data, size, flags, to, length), CLSAN_BYTES(size, kLoad))
CLSAN_IO(size_t, fwrite, (const void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_BYTES(size * count, kLoad))
CLSAN_IO(size_t, fwrite_unlocked, (const void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_BYTES(size * count, kLoad))

CLSAN_IO(ssize_t, readv, (int file, const iovec* parts, int count), (file, parts, count), CLSAN_PARTS(kStore))
CLSAN_IO(ssize_t, preadv, (int file, const iovec* parts, int count, off_t at), (file, parts, count, at), CLSAN_PARTS(kStore))
CLSAN_IO(ssize_t, preadv64, (int file, const iovec* parts, int count, off64_t at), (file, parts, count, at), CLSAN_PARTS(kStore))
CLSAN_IO(ssize_t, preadv2, (int file, const iovec* parts, int count, off_t at, int flags), (file, parts, count, at, flags),
         CLSAN_PARTS(kStore))
CLSAN_IO(ssize_t, preadv64v2, (int file, const iovec* parts, int count, off64_t at, int flags),
         (file, parts, count, at, flags), CLSAN_PARTS(kStore))
CLSAN_IO(ssize_t, writev, (int file, const iovec* parts, int count), (file, parts, count), CLSAN_PARTS(kLoad))
CLSAN_IO(ssize_t, pwritev, (int file, const iovec* parts, int count, off_t at), (file, parts, count, at), CLSAN_PARTS(kLoad))
CLSAN_IO(ssize_t, pwritev64, (int file, const iovec* parts, int count, off64_t at), (file, parts, count, at), CLSAN_PARTS(kLoad))
CLSAN_IO(ssize_t, pwritev2, (int file, const iovec* parts, int count, off_t at, int flags), (file, parts, count, at, flags),
         CLSAN_PARTS(kLoad))
CLSAN_IO(ssize_t, pwritev64v2, (int file, const iovec* parts, int count, off64_t at, int flags),
         (file, parts, count, at, flags), CLSAN_PARTS(kLoad))
CLSAN_IO(ssize_t, recvmsg, (int file, msghdr* message, int flags), (file, message, flags),
         message_access(__func__, message, kStore))
CLSAN_IO(ssize_t, sendmsg, (int file, const msghdr* message, int flags), (file, message, flags),
         message_access(__func__, message, kLoad))
// clang-format on
