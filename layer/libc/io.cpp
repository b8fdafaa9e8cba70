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

using Kind = LibraryAccess::Kind;
constexpr Kind kLoad = Kind::load;
constexpr Kind kStore = Kind::store;

bool anything_watched() { return !program_memory.empty() || !view_memory.empty(); }

// A bad pointer must get the kernel's EFAULT, not a crash here.
template <class T>
bool copy_safely(const T* from, T& to) {
  return clsan::watch::survive_faults([&] { to = *from; });
}

void add_parts(LibraryAccess& access, const iovec* parts, size_t count) {
  if (!anything_watched() || count > IOV_MAX) return;
  iovec part{};
  for (size_t index = 0; index < count && copy_safely(parts + index, part); ++index)
    access.add(Range::of(part.iov_base, part.iov_len));
}

void add_message(LibraryAccess& access, const msghdr* message) {
  msghdr copy{};
  if (anything_watched() && copy_safely(message, copy)) add_parts(access, copy.msg_iov, copy.msg_iovlen);
}

size_t bytes_in(ssize_t result) { return result < 0 ? 0 : result; }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CLSAN_HOOK_IO(Result, function, parameters, arguments, kind, describe, bytes_done) \
  CLSAN_HOOK Result function parameters {                                                  \
    LibraryAccess access(#function, kind);                                                 \
    describe;                                                                              \
    const Result result = CLSAN_NEXT(function) arguments;                                  \
    if (kind == kStore) access.stored(bytes_done);                                         \
    return result;                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define CLSAN_IO(...) CLSAN_HOOK_IO(__VA_ARGS__)
#define CLSAN_DATA(size) access.add(Range::of(reinterpret_cast<std::uintptr_t>(data), size))
#define CLSAN_BYTES(kind) kind, CLSAN_DATA(size), bytes_in(result)
#define CLSAN_ALL_BYTES(kind) kind, CLSAN_DATA(size), (result == 0 ? size : 0)
#define CLSAN_ELEMENTS(kind) kind, CLSAN_DATA((size * count)), (size * result)
#define CLSAN_PARTS(kind) kind, add_parts(access, parts, count), bytes_in(result)
#define CLSAN_MESSAGE(kind) kind, add_message(access, message), bytes_in(result)

// clang-format off
CLSAN_IO(ssize_t, read, (int file, void* data, size_t size), (file, data, size), CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, pread, (int file, void* data, size_t size, off_t at), (file, data, size, at), CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, pread64, (int file, void* data, size_t size, off64_t at), (file, data, size, at), CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, recv, (int file, void* data, size_t size, int flags), (file, data, size, flags), CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, recvfrom, (int file, void* data, size_t size, int flags, sockaddr* from, socklen_t* length),
         (file, data, size, flags, from, length), CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, getrandom, (void* data, size_t size, unsigned flags), (data, size, flags), CLSAN_BYTES(kStore))
CLSAN_IO(int, getentropy, (void* data, size_t size), (data, size), CLSAN_ALL_BYTES(kStore))
CLSAN_IO(size_t, fread, (void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_ELEMENTS(kStore))
CLSAN_IO(size_t, fread_unlocked, (void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_ELEMENTS(kStore))

// What _FORTIFY_SOURCE turns those into.
CLSAN_IO(ssize_t, __read_chk, (int file, void* data, size_t size, size_t room), (file, data, size, room),
         CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, __pread_chk, (int file, void* data, size_t size, off_t at, size_t room), (file, data, size, at, room),
         CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, __pread64_chk, (int file, void* data, size_t size, off64_t at, size_t room),
         (file, data, size, at, room), CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, __recv_chk, (int file, void* data, size_t size, size_t room, int flags),
         (file, data, size, room, flags), CLSAN_BYTES(kStore))
CLSAN_IO(ssize_t, __recvfrom_chk, (int file, void* data, size_t size, size_t room, int flags, sockaddr* from, socklen_t* length),
         (file, data, size, room, flags, from, length), CLSAN_BYTES(kStore))
CLSAN_IO(size_t, __fread_chk, (void* data, size_t room, size_t size, size_t count, FILE* file),
         (data, room, size, count, file), CLSAN_ELEMENTS(kStore))
CLSAN_IO(size_t, __fread_unlocked_chk, (void* data, size_t room, size_t size, size_t count, FILE* file),
         (data, room, size, count, file), CLSAN_ELEMENTS(kStore))

CLSAN_IO(ssize_t, write, (int file, const void* data, size_t size), (file, data, size), CLSAN_BYTES(kLoad))
CLSAN_IO(ssize_t, pwrite, (int file, const void* data, size_t size, off_t at), (file, data, size, at), CLSAN_BYTES(kLoad))
CLSAN_IO(ssize_t, pwrite64, (int file, const void* data, size_t size, off64_t at), (file, data, size, at), CLSAN_BYTES(kLoad))
CLSAN_IO(ssize_t, send, (int file, const void* data, size_t size, int flags), (file, data, size, flags), CLSAN_BYTES(kLoad))
CLSAN_IO(ssize_t, sendto, (int file, const void* data, size_t size, int flags, const sockaddr* to, socklen_t length),
         (file, data, size, flags, to, length), CLSAN_BYTES(kLoad))
CLSAN_IO(size_t, fwrite, (const void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_ELEMENTS(kLoad))
CLSAN_IO(size_t, fwrite_unlocked, (const void* data, size_t size, size_t count, FILE* file), (data, size, count, file),
         CLSAN_ELEMENTS(kLoad))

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
         CLSAN_MESSAGE(kStore))
CLSAN_IO(ssize_t, sendmsg, (int file, const msghdr* message, int flags), (file, message, flags),
         CLSAN_MESSAGE(kLoad))
// clang-format on
