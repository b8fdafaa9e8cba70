#include "watch/pages.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <utility>

namespace clsan::watch {
namespace {

constexpr int kAnonymous = MAP_ANONYMOUS | MAP_NORESERVE;

int to_flags(Protection protection) {
  if (protection == Protection::none) return PROT_NONE;
  return protection == Protection::read_only ? PROT_READ : PROT_READ | PROT_WRITE;
}

// System calls, since clsan and some allocators put hooks on the libc functions.
void unmap(Range pages) {
  if (!pages.empty()) syscall(SYS_munmap, pages.begin, pages.size());
}

bool remap(std::uintptr_t from, std::size_t old_size, Range to, int flags) {
  return syscall(SYS_mremap, from, old_size, to.size(), MREMAP_MAYMOVE | MREMAP_FIXED | flags, to.begin) != -1;
}

bool map_at(Range pages, Protection protection, int sharing) {
  return mmap(pointer(pages.begin), pages.size(), to_flags(protection), sharing | kAnonymous | MAP_FIXED, -1, 0) !=
         MAP_FAILED;
}

}  // namespace

Reservation::Reservation(std::size_t size, std::uintptr_t like) {
  size = page_ceiling(size);
  const std::size_t slack = size >= arch::kPageTableSpan ? arch::kPageTableSpan : 0;
  void* made = mmap(nullptr, size + slack, PROT_NONE, MAP_PRIVATE | kAnonymous, -1, 0);
  if (made == MAP_FAILED) return;
  const Range whole = Range::of(made, size + slack);
  range_ = Range::of(whole.begin + (slack ? (page_floor(like) - whole.begin) % slack : 0), size);
  unmap({whole.begin, range_.begin});
  unmap({range_.end, whole.end});
}

Reservation::Reservation(Reservation&& other) noexcept : range_(std::exchange(other.range_, {})) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  std::swap(range_, other.range_);
  return *this;
}

Reservation::~Reservation() { unmap(range_); }

bool protect(Range pages, Protection protection) {
  return pages.empty() || syscall(SYS_mprotect, pages.begin, pages.size(), to_flags(protection)) == 0;
}

// Areas merge only if all their flags are equal, and this one means nothing to memory that is not swapped out.
void keep_apart(Range pages) { syscall(SYS_madvise, pages.begin, pages.size(), MADV_RANDOM); }

bool map_fresh(Range pages, Protection protection) { return pages.empty() || map_at(pages, protection, MAP_PRIVATE); }

bool map_shared(Range pages) { return map_at(pages, Protection::open, MAP_SHARED); }

bool alias_pages(Range shared_pages, std::uintptr_t target) {
  return remap(shared_pages.begin, 0, Range::of(target, shared_pages.size()), 0);
}

bool move_pages(Range pages, std::uintptr_t target) {
  return remap(pages.begin, pages.size(), Range::of(target, pages.size()), MREMAP_DONTUNMAP);
}

void hand_over(Range shared_pages, std::uintptr_t target) {
  if (!move_pages(shared_pages, target)) alias_pages(shared_pages, target);
}

// Since Linux 5.13.
bool can_move_shared_pages() {
  static const bool can = [] {
    const Reservation room(2 * kPageSize, 0);
    const Range first = Range::of(room.range().begin, kPageSize);
    return !room.range().empty() && map_shared(first) && move_pages(first, first.end);
  }();
  return can;
}

void make_private(Range pages, std::uintptr_t source) {
  if (map_fresh(pages, Protection::open)) std::memcpy(pointer(pages.begin), pointer(source), pages.size());
}

}  // namespace clsan::watch
