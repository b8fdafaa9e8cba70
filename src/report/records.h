#pragma once

#include <span>
#include <string>

#include "report/options.h"
#include "report/reporter.h"
#include "report/resolved.h"
#include "report/tally.h"

// The records of docs/log-format.md, each a whole line.
namespace clsan::report {

std::string start_record(const std::string& run, const std::string& loader, const Options& options);
std::string device_record(const std::string& name);
std::string finding_record(std::size_t id, const ResolvedFinding& resolved, const std::string& label, bool held_back);
std::string repeat_record(std::size_t id, const std::string& label);
std::string hang_record(const std::string& message, std::span<const ResolvedSide> sides);
std::string crash_record(const std::string& message, std::span<const ResolvedSide> sides);
std::string summary_record(const Summary& summary, const Tally& tally);

}  // namespace clsan::report
