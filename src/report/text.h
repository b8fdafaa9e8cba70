#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/reporter.h"
#include "report/resolved.h"
#include "report/tally.h"

// What people read, on stderr and in the reports of the command, in whole lines.
namespace clsan::report {

// With control characters and invalid UTF-8 as \xNN, so that a name can neither steer a terminal nor forge a line.
std::string printable(std::string_view text);

struct TextStyle {
  std::string folder;  // paths below it are shown relative to it
  bool colour = false;
};

std::string notice_text(std::string_view notice);

// `remarks` are further lines, which go above the fix.
std::string finding_text(const ResolvedFinding& resolved, const TextStyle& style,
                         std::span<const std::string> remarks = {});

// `kind` is "hang" or "crash".
std::string incident_text(std::string_view kind, std::string_view message, std::span<const ResolvedSide> sides,
                          const TextStyle& style);

// How many launches were checked, with no indent or line end. Empty if none was to be.
std::string launches_line(const Summary& summary);

// What limits the meaning of silence, with no indent or line end.
std::vector<std::string> gap_lines(const Summary& summary);

std::string summary_text(const Summary& summary, const Tally& tally);

}  // namespace clsan::report
