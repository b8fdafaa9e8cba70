#include "watch/page_table.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <new>

#include "base/budgets.h"
#include "watch/areas.h"
#include "watch/self_check.h"
#include "watch/signals.h"

namespace clsan::watch {
namespace {

constexpr int kOpen = static_cast<int>(Protection::open);
constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

int to_flags(Protection protection) {
  if (protection == Protection::none) return PROT_NONE;
  return protection == Protection::read_only ? PROT_READ : PROT_READ | PROT_WRITE;
}

// System calls, since clsan and some allocators put hooks on the libc functions.
bool kernel_protect(Range pages, Protection protection) {
  return syscall(SYS_mprotect, pages.begin, pages.size(), to_flags(protection)) == 0;
}

void kernel_unmap(Range pages) {
  if (!pages.empty()) syscall(SYS_munmap, pages.begin, pages.size());
}

bool kernel_remap(std::uintptr_t from, std::size_t old_size, Range to, int flags) {
  return syscall(SYS_mremap, from, old_size, to.size(), MREMAP_MAYMOVE | MREMAP_FIXED | flags, to.begin) != -1;
}

bool kernel_map_at(Range pages, Protection protection) {
  return mmap(pointer(pages.begin), pages.size(), to_flags(protection), kAnonymous | MAP_FIXED, -1, 0) != MAP_FAILED;
}

}  // namespace

Claim& Claim::operator=(Claim&& other) noexcept {
  Claim taken(std::move(other));
  std::swap(table_, taken.table_);
  std::swap(range_, taken.range_);
  std::swap(kind_, taken.kind_);
  return *this;
}

Claim::~Claim() {
  try {
    if (table_) table_->count(range_, kind_, -1);
  } catch (const std::bad_alloc&) {
    table_->pins_.count(kEverywhere, Protection::open, 1);
  }
}

Claim PageTable::claim(Range range, Claim::Kind kind) {
  Claim made;
  if (range.empty()) return made;
  count(range, kind, 1);
  made.table_ = this;
  made.range_ = range;
  made.kind_ = kind;
  return made;
}

void PageTable::count(Range range, Claim::Kind kind, int change) {
  using Kind = Claim::Kind;
  if (kind == Kind::reservation) {
    reservations_ += change;
    reserved_bytes_ += change * range.size();
    if (change > 0) return;
    kernel_unmap(range);
    return note(range, Protection::open);
  }
  if (kind > Kind::store_pin) {
    (kind == Kind::read_only ? read_only_ : kind == Kind::closed ? closed_ : dead_).add(range, change);
    return changed_.push_back(range);
  }
  const bool was_everywhere = pins_.everywhere();
  pins_.count(range, needed_for(kind == Kind::store_pin), change);
  if (range != kEverywhere) {
    if (read_only_.runs() + closed_.runs() + dead_.runs() > 0) changed_.push_back(pages_around(range));
  } else if (pins_.everywhere() != was_everywhere) {
    for (const RangeCounts* guards : {&read_only_, &closed_})
      guards->for_each_run(kEverywhere, [&](Range run, int) { changed_.push_back(run); });
  }
}

Pin PageTable::pin(Range bytes, Protection need) {
  return claim(pins_.to_pin(bytes, need), need == Protection::open ? Claim::Kind::store_pin : Claim::Kind::load_pin);
}

Guard PageTable::guard(Range pages, Protection permitted) {
  if (permitted == Protection::open) return {};
  return claim(pages, permitted == Protection::none ? Claim::Kind::closed : Claim::Kind::read_only);
}

Guard PageTable::guard_dead(Range pages) { return claim(pages, Claim::Kind::dead); }

Protection PageTable::wanted_at_start_of(Range& pages) const {
  Protection permitted = Protection::none;
  if (dead_.at_start_of(pages) == 0) {
    if (pins_.everywhere()) return Protection::open;
    if (closed_.at_start_of(pages) == 0) {
      if (read_only_.at_start_of(pages) == 0) return Protection::open;
      permitted = Protection::read_only;
    }
  }
  return std::max(permitted, pins_.need_at_start_of(pages));
}

Protection PageTable::applied_at_start_of(Range& pages) const {
  return static_cast<Protection>(kOpen - restricted_.at_start_of(pages));
}

void PageTable::note(Range pages, Protection protection) {
  restricted_.set(pages, kOpen - static_cast<int>(protection));
  note_guard_lifted();
}

void PageTable::protect(Range pages, Protection protection) {
  if (pages.empty()) return;
  if (kernel_protect(pages, protection)) return note(pages, protection);
  exceeded(Budget::kernel_refused);
  refused_ = true;
  // It has run out of areas. Opening all that is restricted hereabouts needs no new one.
  while (!restricted_around(pages.begin - 1).empty()) pages.begin = restricted_around(pages.begin - 1).begin;
  while (!restricted_around(pages.end).empty()) pages.end = restricted_around(pages.end).end;
  kernel_protect(pages, Protection::open);
  note(pages, Protection::open);
}

void PageTable::apply_to(Range pages) {
  Range batch;
  Protection batch_protection = Protection::open;
  while (!pages.empty()) {
    Range run = pages;
    const Protection wanted = wanted_at_start_of(run);
    if (wanted != applied_at_start_of(run)) {
      if (run.begin != batch.end || wanted != batch_protection) {
        protect(std::exchange(batch, run), std::exchange(batch_protection, wanted));
      }
      batch.end = run.end;
    }
    pages.begin = run.end;
  }
  protect(batch, batch_protection);
}

void PageTable::apply() {
  if (changed_.empty()) return;
  // Neighbours that changed together share a system call.
  std::ranges::sort(changed_, {}, &Range::begin);
  Range joined = changed_.front();
  for (const Range next : changed_) {
    if (next.begin > joined.end) apply_to(std::exchange(joined, next));
    joined.end = std::max(joined.end, next.end);
  }
  apply_to(joined);
  changed_.clear();
}

bool PageTable::forbids(Range bytes, bool store) const {
  for (Range run = bytes; !bytes.empty(); run = bytes) {
    if (applied_at_start_of(run) < needed_for(store)) return true;
    bytes.begin = run.end;
  }
  return false;
}

bool PageTable::restricts_all_of(Range pages) const {
  for (Range run = pages; !pages.empty(); run = pages) {
    if (applied_at_start_of(run) == Protection::open) return false;
    pages.begin = run.end;
  }
  return true;
}

Reservation PageTable::reserve(std::size_t size, std::uintptr_t like) {
  size = page_ceiling(size);
  const std::size_t slack = size >= page_table_span() ? page_table_span() : 0;
  void* const made = mmap(nullptr, size + slack, PROT_NONE, kAnonymous, -1, 0);
  if (made == MAP_FAILED) {
    exceeded(Budget::kernel_refused);
    return {};
  }
  const Range whole = Range::of(made, size + slack);
  const Range kept = Range::of(whole.begin + (slack ? (page_floor(like) - whole.begin) % slack : 0), size);
  kernel_unmap({whole.begin, kept.begin});
  kernel_unmap({kept.end, whole.end});
  Reservation reservation = claim(kept, Claim::Kind::reservation);
  replaced(kept, true, Protection::none);
  return reservation;
}

// Areas merge only if all their flags are equal, and this one means nothing to memory that is not swapped out.
void PageTable::keep_apart(Range pages) { syscall(SYS_madvise, pages.begin, pages.size(), MADV_RANDOM); }

// A read fault on shared memory brings in the neighbours too, and writable.
void PageTable::populate(Range pages) {
  syscall(SYS_madvise, pages.begin, pages.size(),
          pages.size() == page_size() || is_private(pages) ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

void PageTable::unpopulate(Range shared_pages) {
  syscall(SYS_madvise, shared_pages.begin, shared_pages.size(), MADV_DONTNEED);
}

bool PageTable::replaced(Range pages, bool done, Protection protection) {
  if (!done) return false;
  note(pages, protection);
  changed_.push_back(pages);
  return true;
}

bool PageTable::alias(Range shared_pages, std::uintptr_t target) {
  const Range to = Range::of(target, shared_pages.size());
  return replaced(to, kernel_remap(shared_pages.begin, 0, to, 0), Protection::open);
}

bool PageTable::move(Range open_pages, std::uintptr_t target) {
  const Range to = Range::of(target, open_pages.size());
  return replaced(to, kernel_remap(open_pages.begin, open_pages.size(), to, MREMAP_DONTUNMAP), Protection::open);
}

bool PageTable::map_fresh(Range pages) {
  return replaced(pages, kernel_map_at(pages, Protection::open), Protection::open);
}

void PageTable::discard(Range pages) { replaced(pages, kernel_map_at(pages, Protection::none), Protection::none); }

void PageTable::verify_all() const {
  for (const RangeCounts* counts : {&read_only_, &closed_, &dead_, &restricted_}) {
    counts->for_each_run(kEverywhere, [&](Range pages, int count) {
      verify(count > 0, "each guard is lifted once");
      for (Range run = pages; !pages.empty(); run = pages) {
        const Protection wanted = wanted_at_start_of(run);
        const Protection applied = applied_at_start_of(run);
        verify(applied >= pins_.need_at_start_of(run), "no guarded page is pinned");
        verify(applied == wanted || (refused_ && applied > wanted), "the table agrees with its claims");
        if (const std::optional<Area> area = area_at(run.begin)) {
          const Protection actual = area->readable ? needed_for(area->writable) : Protection::none;
          verify(actual == applied || refused_, "the table agrees with the kernel");
          run.end = std::min(run.end, area->range.end);
        }
        pages.begin = run.end;
      }
    });
  }
}

}  // namespace clsan::watch
