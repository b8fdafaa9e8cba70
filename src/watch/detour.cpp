#include "watch/detour.h"

#include <cstring>

#include "watch/checksum.h"
#include "watch/signals.h"

namespace clsan::watch {
namespace {

constexpr std::size_t kCheaperToCopy = 256 << 10;

// Copying more than this costs too much time and memory.
constexpr std::size_t kLargestCopied = 16 << 20;

}  // namespace

bool Detour::find_room(Range first_guardable) {
  const Range span = pages_around(bytes_.bounds());
  if (span.size() <= kCheaperToCopy) {
    bounce_.reset(new char[span.size() + kPageSize]);
    offset_ = page_ceiling(reinterpret_cast<std::uintptr_t>(bounce_.get())) - span.begin;
    return true;
  }
  aside_ = Reservation(span.size(), span.begin);
  if (aside_.range().empty() || !protect(aside_.range(), Protection::open)) return false;
  offset_ = aside_.range().begin - span.begin;
  if (bytes_.contiguous()) {
    // Memory that was never touched would not rejoin its area on its return.
    madvise(pointer(first_guardable.begin), kPageSize, MADV_POPULATE_WRITE);
    moved_ = move_pages(first_guardable, for_driver(first_guardable.begin));
    if (!moved_ && !map_fresh(aside_.range(), Protection::open)) return false;
  }
  return moved_ || bytes_.size() <= kLargestCopied;
}

std::unique_ptr<Detour> Detour::make(const Footprint& bytes, std::vector<Range> guardable) {
  std::unique_ptr<Detour> detour(new Detour);
  detour->bytes_ = bytes;
  if (!detour->find_room(guardable.front())) return nullptr;

  // The detour starts as a copy, so that a read that fails or is cut short leaves the old bytes.
  const auto copy_aside = [&](Range range) {
    std::memcpy(pointer(detour->for_driver(range.begin)), pointer(range.begin), range.size());
  };
  survive_faults([&] {
    if (!detour->moved_) return bytes.for_each_row(copy_aside);
    copy_aside({bytes.bounds().begin, guardable.front().begin});
    copy_aside({guardable.front().end, bytes.bounds().end});
  });
  for (const Range pages : guardable) protect(pages, Protection::none);
  detour->guarded_ = std::move(guardable);
  return detour;
}

bool Detour::guards(Range range) const {
  return std::ranges::any_of(guarded_, [&](Range pages) { return pages.overlaps(range); });
}

void Detour::copy_home(Range range) const {
  if (abandoned_ || range.empty()) return;
  survive_faults([&] { std::memcpy(pointer(range.begin), pointer(for_driver(range.begin)), range.size()); });
}

void Detour::finish() {
  if (!moved_ || !guarding()) return open();
  const Range pages = guarded_.front();
  if (!move_pages(pages + offset_, pages.begin)) make_private(pages, for_driver(pages.begin));
  guarded_.clear();
  note_guard_lifted();
  copy_home({bytes_.bounds().begin, pages.begin});
  copy_home({pages.end, bytes_.bounds().end});
}

void Detour::open() {
  if (!guarding()) return;
  for (const Range pages : guarded_) protect(pages, Protection::open);
  guarded_.clear();
  note_guard_lifted();
  deliver(bytes_);
}

void Detour::deliver(const Footprint& part) const {
  part.for_each_row([&](Range row) { copy_home(row); });
}

std::optional<std::uint64_t> Detour::checksum_of(const Footprint& part) const {
  return checksum(part.moved_to(for_driver(part.start())));
}

void Detour::abandon() {
  open();
  abandoned_ = true;
}

}  // namespace clsan::watch
