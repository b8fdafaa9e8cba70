#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/resolved.h"

// What people read on stderr, in whole lines.
namespace clsan::report {

// With control characters and invalid UTF-8 as \xNN, so that a name can neither steer a terminal nor forge a line.
std::string printable(std::string_view text);

std::string notice_text(std::string_view notice);
std::string finding_text(const ResolvedFinding& resolved);
std::string hang_text(std::string_view message, std::span<const ResolvedSide> sides);
std::string summary_text(const Summary& summary, const Tally& tally);

}  // namespace clsan::report
