#include "layer/watching/slack.h"

#include <array>
#include <cstring>

#include "watch/pages.h"
#include "watch/signals.h"

namespace clsan::layer {
namespace {

using watch::pointer;

// An overrun begins at the start of a gap, so this much of each is enough.
constexpr std::size_t kLongestPart = 4096;
constexpr std::size_t kMaxRememberedGaps = 64;

constexpr auto kFilling = [] {
  std::array<char, kLongestPart> part{};
  part.fill('\xa5');
  return part;
}();

Range start_of(Range bytes) { return bytes & Range::of(bytes.begin, kLongestPart); }
Range end_of(Range bytes) { return {bytes.end - std::min(bytes.size(), kLongestPart), bytes.end}; }

// Beside a map of a part of each row lie other pixels, which the host may change.
bool has_whole_rows(const model::Map& map) {
  const auto& whole = map.object->image;
  return map.image && whole && map.image->pixels[0] == whole->pixels[0] &&
         (map.image->pixels[2] == 1 || map.image->pixels[1] == whole->pixels[1]);
}

}  // namespace

void Slack::add(Range bytes, Role role) {
  if (!bytes.empty()) parts_.push_back({start_of(bytes), role});
}

void Slack::add_gaps(const model::Map& map, std::size_t most) {
  const Footprint& rows = map.host;
  const std::size_t count = rows.row_count() - 1;
  const auto gap = [&](std::size_t index) { return Range{rows.row(index).end, rows.row(index + 1).begin}; };
  if (count == 0) return;
  add(gap(0), Role::first_gap);
  for (std::size_t index = 1; index < std::min(count - 1, most); ++index) add(gap(index), Role::gap);
  add(gap(count - 1), Role::last_gap);
}

void Slack::fill(Range pages, const model::Map& map) {
  const Range bytes = map.host.bounds();
  const Range padding = Range{bytes.end, map.extent().end} & pages;
  add(end_of({pages.begin, bytes.begin}), Role::forbidden);
  add_gaps(map, SIZE_MAX);
  add(padding, Role::gap);
  add({map.extent().end, pages.end}, Role::forbidden);
  for (const Part& part : parts_) std::memcpy(pointer(part.bytes.begin), kFilling.data(), part.bytes.size());
}

void Slack::remember_around(Range pages, const model::Map& map) {
  add(end_of({pages.begin, map.host.start()}), Role::forbidden);
  add({map.extent().end, pages.end}, Role::forbidden);
  remember();
}

void Slack::remember_within(const model::Map& map, Range guarded) {
  const Range first = map.host.row(0);
  const Range last = map.host.row(map.host.row_count() - 1);
  if (!map.writable) {
    add(guarded.empty() ? first : Range{first.begin, guarded.begin} & first, Role::forbidden);
    add(end_of({std::max(last.begin, guarded.empty() ? start_of(first).end : guarded.end), last.end}), Role::forbidden);
  } else if (!map.host.contiguous() && has_whole_rows(map)) {
    add_gaps(map, kMaxRememberedGaps);
    add(last, Role::last_row);
  }
  remember();
}

void Slack::remember() {
  if (parts_.empty()) return;
  std::size_t size = 0;
  for (const Part& part : parts_) size += part.bytes.size();
  remembered_.resize(size);
  const bool readable = watch::survive_faults([&] {
    char* to = remembered_.data();
    for (const Part& part : parts_) to = std::copy(pointer(part.bytes.begin), pointer(part.bytes.end), to);
  });
  if (!readable) parts_.clear();
}

std::optional<std::uintptr_t> Slack::first_changed() const {
  // For each role.
  std::array<std::optional<std::uintptr_t>, 5> changed;
  const auto in = [&](Role role) -> auto& { return changed[static_cast<std::size_t>(role)]; };
  const bool readable = parts_.empty() || watch::survive_faults([&] {
                          const char* before = remembered_.empty() ? kFilling.data() : remembered_.data();
                          for (const auto& [bytes, role] : parts_) {
                            const char* const now = pointer(bytes.begin);
                            if (!in(role) && std::memcmp(now, before, bytes.size()) != 0)
                              in(role) = address_of(std::mismatch(now, now + bytes.size(), before).first);
                            if (!remembered_.empty()) before += bytes.size();
                          }
                        });
  if (!readable) return std::nullopt;
  if (in(Role::forbidden)) return in(Role::forbidden);
  if (in(Role::first_gap)) return in(Role::last_gap) || in(Role::last_row) ? std::nullopt : in(Role::first_gap);
  return in(Role::gap) ? in(Role::gap) : in(Role::last_gap);
}

}  // namespace clsan::layer
