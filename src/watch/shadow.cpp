#include "watch/shadow.h"

#include <cstring>

#include "base/budgets.h"
#include "watch/checksum.h"
#include "watch/signals.h"

namespace clsan::watch {
namespace {

constexpr std::size_t kCheaperToCopy = 256 << 10;
// Copying more than this costs too much time and memory.
constexpr std::size_t kLargestCopied = 16 << 20;

}  // namespace

bool Shadow::takes_address_space(const Footprint& bytes) { return bytes.bounds().size() > kCheaperToCopy; }

std::unique_ptr<Shadow> Shadow::make(PageTable& table, const Footprint& bytes, Range movable) {
  auto shadow = std::make_unique<Shadow>(table, bytes, bytes.start(), Join::copied);
  const Range span = pages_around(bytes.bounds());
  if (!takes_address_space(bytes)) {
    // Drivers choose their way of copying by the alignment, so it is kept.
    shadow->small_room_.reset(new char[span.size() + page_size()]);
    shadow->offset_ = page_ceiling(address_of(shadow->small_room_.get())) - span.begin;
    return shadow->to_driver() ? std::move(shadow) : nullptr;
  }

  shadow->room_ = table.reserve(span.size(), span.begin);
  const Range room = shadow->room_.range();
  if (room.empty() || !table.map_fresh(room)) return nullptr;
  shadow->offset_ = room.begin - span.begin;
  if (!movable.empty()) {
    shadow->moved_ = movable;
    if (!shadow->copy_edges(false)) return nullptr;
    if (table.move(movable, movable.begin + shadow->offset_)) {
      shadow->join_ = Join::moved;
      return shadow;
    }
    // A move that fails may have unmapped its target.
    if (!table.map_fresh(room)) return nullptr;
  }
  if (bytes.size() <= kLargestCopied) return shadow->to_driver() ? std::move(shadow) : nullptr;
  exceeded(Budget::shadow_memory);
  return nullptr;
}

bool Shadow::copy(const Footprint& part, bool to_program) const {
  if (part.empty()) return true;
  const Pin pin = table_.pin(part.bounds(), needed_for(to_program));
  if (table_.forbids(part.bounds(), to_program)) table_.apply();
  return survive_faults([&] {
    part.for_each_row([&](Range row) {
      char* const ours = pointer(row.begin);
      char* const theirs = pointer(row.begin + offset_);
      std::memcpy(to_program ? ours : theirs, to_program ? theirs : ours, row.size());
    });
  });
}

bool Shadow::copy_edges(bool to_program) const {
  const Range bounds = bytes_.bounds();
  return copy(Range{bounds.begin, moved_.begin}, to_program) && copy(Range{moved_.end, bounds.end}, to_program);
}

bool Shadow::to_program(bool driver_is_done) {
  if (join_ == Join::shared) return true;
  if (driver_is_done && std::exchange(join_, Join::copied) == Join::moved) {
    if (table_.move(moved_ + offset_, moved_.begin)) return copy_edges(true);
    table_.map_fresh(moved_);
  }
  return copy(bytes_, true);
}

bool Shadow::to_driver() { return join_ == Join::shared || copy(bytes_, false); }

std::optional<std::uint64_t> Shadow::driver_checksum() const {
  return checksum(bytes_.moved_to(bytes_.start() + offset_));
}

}  // namespace clsan::watch
