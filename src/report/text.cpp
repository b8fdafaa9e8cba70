#include "report/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace clsan::report {
namespace {

// The log has whole stacks and names.
constexpr std::size_t kFramesFromSite = 8;
constexpr std::size_t kMaxNameSize = 120;
constexpr std::size_t kMaxAlignedName = 40;

// Zero unless `text` starts with a well-formed character that is no control character.
std::size_t printable_character_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x7f) return lead >= ' ' ? 1 : 0;
  const std::size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return 0;
  std::uint32_t character = lead & (0x7fU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    character = character << 6U | (next & 0x3f);
  }
  constexpr std::array<std::uint32_t, 3> kSmallest{0xa0, 0x800, 0x10000};
  const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
  return character >= kSmallest[size - 2] && character <= 0x10ffff && !is_surrogate ? size : 0;
}

std::string name_text(const Frame& frame) {
  if (frame.function.empty()) return "??";
  return printable(frame.function.substr(0, kMaxNameSize)) + (frame.function.size() > kMaxNameSize ? "..." : "");
}

std::string place_text(const Frame& frame, const std::string& folder) {
  if (frame.file.empty())
    return frame.module.empty() ? "(generated code)"
                                : fmt::format("({}+{:#x})", printable(base_name(frame.module)), frame.offset);
  const std::string file = printable(frame.file.substr(frame.file.starts_with(folder) ? folder.size() : 0));
  return frame.line != 0 ? fmt::format("{}:{}", file, frame.line) : file;
}

std::span<const Frame> worth_showing(const Frames& frames) {
  const auto site = std::ranges::find_if(frames, &Frame::site);
  const std::size_t start = site == frames.end() ? 0 : site - frames.begin();
  std::size_t end = start;
  while (end < std::min(frames.size(), start + kFramesFromSite)) {
    const Frame& frame = frames[end++];
    const bool is_outermost = frame.python ? end == frames.size() || !frames[end].python : frame.function == "main";
    if (is_outermost) break;
  }
  return {frames.data(), end};
}

std::string sides_text(std::span<const ResolvedSide> sides) {
  std::size_t width = 0;
  for (const ResolvedSide& side : sides)
    for (const Frame& frame : worth_showing(side.frames))
      if (const std::size_t size = name_text(frame).size(); size <= kMaxAlignedName) width = std::max(width, size);

  std::error_code ignored;
  const std::string folder = std::filesystem::current_path(ignored).string() + '/';
  std::string text;
  for (const ResolvedSide& side : sides) {
    if (&side != &sides.front())
      text += fmt::format("  {}{}\n", printable(side.side.role), side.frames.empty() ? "" : ":");
    int number = 0;
    for (const Frame& frame : worth_showing(side.frames))
      text += fmt::format("    #{} {:{}}  {}\n", number++, name_text(frame), width, place_text(frame, folder));
  }
  return text;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string findings_text(const Tally& tally) {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note})
    if (const auto count = std::ranges::count(tally.findings, severity, &Tally::Listed::severity); count != 0)
      parts.push_back(counted(count, name_of(severity)));
  std::string text = parts.empty() ? "no findings" : fmt::format("{}", fmt::join(parts, ", "));

  std::uint64_t occurrences = 0;
  for (const Tally::Listed& finding : tally.findings) occurrences += finding.count;
  if (occurrences > tally.findings.size()) text += fmt::format(" (seen {} times)", occurrences);
  std::uint64_t suppressed = 0;
  for (const Suppression& suppression : tally.suppressions) suppressed += suppression.hits;
  if (suppressed != 0) text += fmt::format(", {} suppressed", suppressed);
  return text;
}

std::string detail_line(const std::string& subject, const std::string& detail) {
  return fmt::format("  {}{}{}\n", printable(subject), detail.empty() ? "" : ": ", printable(detail));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t size = printable_character_size(text);
    if (size == 0) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    shown += text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return shown;
}

std::string notice_text(std::string_view notice) { return fmt::format("clsan: {}\n", printable(notice)); }

std::string finding_text(const ResolvedFinding& resolved) {
  const auto& [finding, severity, sides] = resolved;
  std::string text = notice_text(fmt::format("{}: {}: {}", name_of(severity), finding.rule, finding.message));
  text += sides_text(sides);
  if (!finding.missing.empty()) text += detail_line("missing", finding.missing);
  const std::string fix = finding.hint.empty() ? "" : fmt::format("fix: {}    ", finding.hint);
  return text + fmt::format("  {}more: clsan explain {}\n", fix, finding.rule);
}

std::string hang_text(std::string_view message, std::span<const ResolvedSide> sides) {
  return notice_text(fmt::format("hang: {}", message)) + sides_text(sides);
}

std::string summary_text(const Summary& summary, const Tally& tally) {
  std::string text =
      notice_text(fmt::format("{} in {}{}{}", findings_text(tally), counted(summary.calls, "OpenCL call"),
                              tally.devices.empty() ? "" : " on ", fmt::join(tally.devices, ", ")));
  for (const auto& [name, in_use, detail] : summary.watching)
    if (!in_use) text += detail_line("not in use: " + name, detail);
  for (const auto& [reason, count, remedy] : summary.unwatched)
    if (count != 0) text += detail_line(fmt::format("unwatched ({}): {}", counted(count, "time"), reason), remedy);
  if (!summary.unmodelled.empty())
    text += detail_line("not modelled", fmt::format("{}", fmt::join(summary.unmodelled, ", ")));
  return text;
}

}  // namespace clsan::report
