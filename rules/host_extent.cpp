// Whether the host side of a call is as large, and laid out, as the call says.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kHostBufferOverflow{"host-buffer-overflow", Severity::error,
                                   "size the host memory from the region, the pitches and the size of an element.",
                                   Rule::Needs::accepted_call};
constexpr Rule kPitchTooSmall{"pitch-too-small", Severity::error,
                              "give pitches in bytes, or 0 for tightly packed rows.", Rule::Needs::nothing};

}  // namespace

void check_fits(Range bytes, Range block, const Origin& call, Findings& out) {
  if (block.empty() || bytes.end <= block.end) return;
  out.add(kHostBufferOverflow, call, "{} asks for {} and reaches {} past the end of its host memory", call.call,
          amount(bytes.size()), amount(bytes.end - block.end))
      .in_block(block);
}

void check_host_side_fits(const Command& command, const Model&, Findings& out) {
  for (const model::HostAccess& access : command.host) {
    const std::size_t earlier = out.size();
    check_fits(access.bytes.bounds(), access.block, command.origin, out);
    // A read destroys what lies there, and the process may not live to hear the driver's answer.
    if (out.size() > earlier && likely(access.writes) && !command.accesses.empty()) out.back().at_once();
  }
}

void check_pitches(Extent region_bytes, std::size_t row_pitch, std::size_t slice_pitch, const Origin& call,
                   Findings& out) {
  const auto [width, rows, slices] = region_bytes;
  if (row_pitch != 0 && row_pitch < width) {
    out.add(kPitchTooSmall, call, "the row pitch is {}, but a row takes {}", row_pitch, amount(width));
  } else if (const std::size_t row = row_pitch ? row_pitch : width;
             slice_pitch != 0 && row != 0 && slice_pitch / row < rows) {
    out.add(kPitchTooSmall, call, "the slice pitch is {}, but a slice takes {} rows of {}", slice_pitch, rows,
            amount(row));
  }
}

}  // namespace clsan::rules
