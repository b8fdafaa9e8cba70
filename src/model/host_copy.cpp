#include "model/host_copy.h"

namespace clsan::model {

// `first` is the first piece that ends after the start of the range. Returns the first one after the range.
HostCopy::Pieces::iterator HostCopy::cut_out(Range range, Pieces::iterator first) {
  if (first != stale_.end() && first->second.begin < range.begin)
    stale_.emplace_hint(first, range.begin, first->second);
  while (first != stale_.end() && first->first <= range.end) first = stale_.erase(first);
  if (first != stale_.end()) first->second.begin = std::max(first->second.begin, range.end);
  return first;
}

void HostCopy::written_by_command(const Access& access) {
  if (access.reads == Certainty::no) forget_unpublished(access.bytes.bounds());
  if (!likely(access.writes) || access.bytes.empty()) return;
  if (stale_.size() > kMaxPieces || access.bytes.row_count() > kMaxPieces) exceeded(Budget::stale_pieces);
  if (stale_.size() > kMaxPieces) stale_.clear();

  const Stale stale{access.command->shared_from_this(), access.exact && access.writes == Certainty::certain};
  if (!stale.writer->gated()) gated_through_ = std::min(gated_through_, access.bytes.start());
  auto at = stale_.end();
  for (std::size_t index = 0; index < std::min(access.bytes.row_count(), kMaxPieces); ++index) {
    const Range row = access.bytes.row(index);
    // Rows mostly follow each other in the map, and need no search then.
    const bool is_placed =
        (at == stale_.end() || at->first > row.begin) && (at == stale_.begin() || std::prev(at)->first <= row.begin);
    if (!is_placed) at = stale_.upper_bound(row.begin);
    if (at != stale_.end() && Range{at->second.begin, at->first} == row) {
      (at++)->second.stale = stale;
    } else {
      at = cut_out(row, at);
      stale_.emplace_hint(at, row.end, Piece{row.begin, stale});
    }
  }
}

void HostCopy::changed_on_host(const Unpublished& change) {
  // Only the first store is seen. It may have been the start of a refill, after which loads are fine.
  stale_.clear();

  // An older change of the same bytes is always found and forgotten with this one.
  const auto is_same = [&](const Change* old) {
    return old->what.bytes == change.bytes && old->what.located == change.located;
  };
  std::size_t limit = kSearchLimit;
  if (change.bytes.empty() || changes_by_bytes_.find_among(change.bytes, is_same, limit)) return;
  if (changes_.size() == kMaxPieces) return exceeded(Budget::stale_pieces);
  const std::uint64_t number = changes_.empty() ? 0 : changes_.rbegin()->first + 1;
  Change& added = changes_.emplace_hint(changes_.end(), number, Change{change, number})->second;
  added.position = changes_by_bytes_.insert(change.bytes, &added);
}

void HostCopy::reconciled(Range range) {
  if (range.empty()) return;
  cut_out(range, stale_.upper_bound(range.begin));
  forget_unpublished(range);
}

std::optional<HostCopy::Stale> HostCopy::stale_in(Range range) const {
  const auto found = stale_.upper_bound(range.begin);
  if (range.empty() || found == stale_.end() || found->second.begin >= range.end) return std::nullopt;
  return found->second.stale.writer->gated() ? std::nullopt : std::optional(found->second.stale);
}

Range HostCopy::first_stale() const {
  if (std::exchange(gates_opened_, Order::gates_opened()) != Order::gates_opened()) gated_through_ = 0;
  for (auto at = stale_.upper_bound(gated_through_); at != stale_.end(); ++at) {
    if (!at->second.stale.writer->gated()) return {at->second.begin, at->first};
    gated_through_ = at->first;
  }
  return {};
}

void HostCopy::for_each_stale(const std::function<void(Range)>& visit) const {
  for (const auto& [end, piece] : stale_) {
    if (!piece.stale.writer->gated()) visit({piece.begin, end});
  }
}

const HostCopy::Unpublished* HostCopy::unpublished_in(const Footprint& bytes) const {
  constexpr std::size_t kMostCompared = 256;
  const Change* oldest = nullptr;
  const auto compare = [&](const Change* change) {
    const Unpublished& what = change->what;
    const bool counts = what.located ? bytes.overlaps(what.bytes) : bytes.covers(what.bytes);
    if (counts && (!oldest || change->number < oldest->number)) oldest = change;
    return false;
  };
  std::size_t limit = kMostCompared;
  changes_by_bytes_.find_among(bytes.bounds(), compare, limit);
  if (!oldest && limit == 0) exceeded(Budget::comparisons);
  return oldest ? &oldest->what : nullptr;
}

void HostCopy::forget_unpublished(Range range) {
  while (const Change* change = changes_by_bytes_.find(range)) {
    changes_by_bytes_.erase(change->position);
    changes_.erase(std::uint64_t{change->number});
  }
}

}  // namespace clsan::model
