#include "layer/kernels/shadow_bytes.h"

#include <cstring>
#include <utility>

#include "base/budgets.h"
#include "model/definedness.h"

namespace clsan::layer {
namespace {

using rewrite::kShadowScale;

// The two bits of a shadow byte's first byte of storage.
constexpr unsigned kFirstByte = 0x11;

std::size_t end_of_equal_bytes(std::span<const std::uint8_t> bytes, std::size_t at) {
  const std::uint8_t value = bytes[at];
  constexpr std::size_t kStep = 32;
  while (at + kStep < bytes.size() && std::memcmp(&bytes[at], &bytes[at + 1], kStep) == 0) at += kStep;
  while (at < bytes.size() && bytes[at] == value) ++at;
  return at;
}

}  // namespace

std::vector<std::uint8_t> make_shadow(Range part, rewrite::ShadowState written, std::span<const Range> unwritten) {
  std::vector<std::uint8_t> shadow(part.size(), written);
  const Range bytes = storage_of(part);
  const auto mark = [&](std::size_t byte) {
    const unsigned bits = kFirstByte << byte % kShadowScale;
    shadow[byte / kShadowScale] = (shadow[byte / kShadowScale] & ~bits) | (rewrite::kUnwritten & bits);
  };
  auto at = std::ranges::upper_bound(unwritten, bytes.begin, {}, &Range::end);
  for (; at != unwritten.end() && at->begin < bytes.end; ++at) {
    Range run = (*at & bytes) - bytes.begin;
    while (!run.empty() && run.begin % kShadowScale != 0) mark(run.begin++);
    while (!run.empty() && run.end % kShadowScale != 0) mark(--run.end);
    std::fill_n(shadow.data() + run.begin / kShadowScale, run.size() / kShadowScale, rewrite::kUnwritten);
  }
  return shadow;
}

void Pieces::add(Range run) {
  bounds_ = bounds_ | run;
  if (run.begin != run_.end && rows_.size() < model::Definedness::kMaxPieces) close_run();
  run_ = run_ | run;
}

void Pieces::close_run() {
  const Range run = std::exchange(run_, {});
  if (run.empty()) return;
  Rows* last = rows_.empty() ? nullptr : &rows_.back();
  if (last && last->count == 1) last->pitch = run.begin - last->start;
  if (last && last->width == run.size() && run.begin == last->start + last->count * last->pitch)
    ++last->count;
  else
    rows_.push_back({run.begin, run.size()});
}

std::vector<Footprint> Pieces::footprints() const {
  if (rows_.size() >= model::Definedness::kMaxPieces) exceeded(Budget::written_pieces);
  Pieces closed = *this;
  closed.close_run();
  std::vector<Footprint> all;
  all.reserve(closed.rows_.size());
  for (const auto& [start, width, count, pitch] : closed.rows_)
    all.push_back(Footprint::strided(start, {width, count, 1}, pitch, 0));
  return all;
}

void Touched::add(std::size_t first, std::span<const std::uint8_t> shadow) {
  const auto enter = [&](unsigned state, unsigned bits, Range bytes) {
    if ((state & bits) == (rewrite::kLoaded & bits)) loaded.add(bytes);
    if ((state & bits) == (rewrite::kStored & bits)) stored.add(bytes);
  };
  for (std::size_t at = 0; at < shadow.size();) {
    const std::uint8_t state = shadow[at];
    if (state == (state & kFirstByte) * 0xf) {
      const std::size_t end = end_of_equal_bytes(shadow, at);
      enter(state, 0xff, storage_of(Range{at, end} + first));
      at = end;
      continue;
    }
    for (std::size_t byte = 0; byte < kShadowScale; ++byte)
      enter(state, kFirstByte << byte, Range::of((first + at) * kShadowScale + byte, 1));
    ++at;
  }
}

}  // namespace clsan::layer
