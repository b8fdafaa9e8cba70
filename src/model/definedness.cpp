#include "model/definedness.h"

#include <utility>

#include "base/budgets.h"

namespace clsan::model {
namespace {

// Visits the bytes of a footprint that are the `places`th of it, row by row.
template <class Visit>
void for_each_piece(const Footprint& bytes, Range places, Visit visit) {
  const std::size_t width = bytes.row(0).size();
  for (std::size_t row = places.begin / width; row * width < places.end; ++row)
    visit((places & Range::of(row * width, width)) - row * width + bytes.row(row).begin);
}

}  // namespace

void Definedness::follow(std::size_t size, bool written) {
  followed_ = true;
  if (written) return;
  unwritten_ = std::make_unique<RangeCounts>();
  unwritten_->set({0, size}, 1);
}

void Definedness::stop_following() {
  written(Range{0, PTRDIFF_MAX});
  followed_ = false;
}

void Definedness::written(const Footprint& bytes) {
  if (!unwritten_ || !unwritten_->any_in(bytes.bounds())) return;
  changes_.bytes = changes_.bytes | bytes.bounds();
  if (pieces() + bytes.row_count() <= kMaxPieces) {
    bytes.for_each_row([&](Range row) { unwritten_->set(row, 0); });
  } else {
    exceeded(Budget::written_pieces);
    const Range bounds = bytes.bounds();
    // From the start of the run, so that none is split.
    unwritten_->set({std::min(bounds.begin, unwritten_->first_run_in(bounds).begin), bounds.end}, 0);
  }
  if (pieces() == 0) unwritten_ = nullptr;
}

void Definedness::copied(const Definedness& source, const Footprint& from, const Footprint& to) {
  std::vector<Range> gaps;
  const bool has_gaps = followed_ && !source.first_unwritten(from).empty();
  for (std::size_t index = 0; has_gaps && index < from.row_count() && gaps.size() < kMaxPieces; ++index) {
    const Range row = from.row(index);
    for (const Range run : source.unwritten_in(row))
      for_each_piece(to, run - row.begin + index * row.size(), [&](Range piece) { gaps.push_back(piece); });
  }
  written(to);
  if (gaps.empty()) return;
  if (pieces() + gaps.size() >= kMaxPieces) return exceeded(Budget::written_pieces);
  if (!unwritten_) unwritten_ = std::make_unique<RangeCounts>();
  for (const Range gap : gaps) unwritten_->set(gap, 1);
  changes_.bytes = changes_.bytes | to.bounds();
}

Range Definedness::first_unwritten(const Footprint& bytes) const {
  if (!unwritten_ || !unwritten_->any_in(bytes.bounds())) return {};
  for (std::size_t index = 0; index < bytes.row_count(); ++index) {
    const Range row = bytes.row(index);
    if (const Range run = unwritten_->first_run_in(row); !run.empty()) return run & row;
  }
  return {};
}

bool Definedness::none_written(const Footprint& bytes) const {
  if (!unwritten_ || bytes.empty()) return false;
  for (std::size_t index = 0; index < bytes.row_count(); ++index) {
    if (!unwritten_->first_run_in(bytes.row(index)).contains(bytes.row(index))) return false;
  }
  return true;
}

std::vector<Range> Definedness::unwritten_in(Range range) const {
  std::vector<Range> runs;
  if (unwritten_) unwritten_->for_each_run(range, [&](Range run, int) { runs.push_back(run); });
  return runs;
}

Definedness::Changes Definedness::take_changes() { return {++changes_.serial, std::exchange(changes_.bytes, {})}; }

}  // namespace clsan::model
