#include "model/definedness.h"

#include <utility>

#include "base/budgets.h"

namespace clsan::model {
namespace {

// Each costs every further copy about as much as moving ten kilobytes.
constexpr std::size_t kMaxCopiedGaps = 256;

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
  if (first_unwritten(bytes).empty()) return;
  const auto clear = [&](Range range) {
    unwritten_->set(range, 0);
    note_change(range);
  };
  if (pieces() + bytes.row_count() <= kMaxPieces) {
    bytes.for_each_row(clear);
  } else {
    exceeded(Budget::written_pieces);
    const Range bounds = bytes.bounds();
    // From the start of the run, so that none is split.
    clear({std::min(bounds.begin, unwritten_->first_run_in(bounds).begin), bounds.end});
  }
  if (pieces() == 0) unwritten_ = nullptr;
}

void Definedness::copied(const Definedness& source, const Footprint& from, const Footprint& to) {
  std::vector<Range> gaps;
  const bool has_gaps = followed_ && !source.first_unwritten(from).empty();
  const auto has_room = [&] { return gaps.size() <= kMaxCopiedGaps; };
  for (std::size_t index = 0; has_gaps && index < from.row_count() && has_room(); ++index) {
    const Range row = from.row(index);
    for (Range run = source.first_unwritten(row); !run.empty() && has_room();
         run = source.first_unwritten(Range{run.end, row.end}))
      for_each_piece(to, run - row.begin + index * row.size(), [&](Range piece) { gaps.push_back(piece); });
  }
  written(to);
  if (gaps.empty()) return;
  if (!has_room() || pieces() + gaps.size() > kMaxPieces) return exceeded(Budget::written_pieces);
  if (!unwritten_) unwritten_ = std::make_unique<RangeCounts>();
  for (const Range gap : gaps) {
    unwritten_->set(gap, 1);
    note_change(gap);
  }
  known_written_ = {};
}

Range Definedness::first_unwritten(const Footprint& bytes) const {
  if (!unwritten_ || !unwritten_->any_in(bytes.bounds()) || known_written_ == bytes) return {};
  for (std::size_t index = 0; index < bytes.row_count(); ++index) {
    const Range row = bytes.row(index);
    if (const Range run = unwritten_->first_run_in(row); !run.empty()) return run & row;
  }
  known_written_ = bytes;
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

void Definedness::note_change(Range bytes) {
  if (changes_.serial == 0) return;
  std::vector<Range>& all = changes_.bytes;
  if (all.size() < kMaxPieces) return all.push_back(bytes);
  all.back() = all.back() | bytes;
}

Definedness::Changes Definedness::take_changes() { return {++changes_.serial, std::exchange(changes_.bytes, {})}; }

}  // namespace clsan::model
