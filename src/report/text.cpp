#include "report/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/sites.h"
#include "report/user_input.h"

namespace clsan::report {
namespace {

// The log has whole stacks and names.
constexpr std::size_t kFramesFromPlace = 8;
constexpr std::size_t kMaxNameSize = 120;
constexpr std::size_t kMaxAlignedName = 40;

// Control characters, and those that hide or reorder text.
constexpr std::array<std::pair<char32_t, char32_t>, 8> kUnprintable{{{0, 0x1f},
                                                                     {0x7f, 0x9f},
                                                                     {0x200b, 0x200f},
                                                                     {0x2028, 0x202e},
                                                                     {0x2060, 0x206f},
                                                                     {0xfeff, 0xfeff},
                                                                     {0xfff9, 0xfffc},
                                                                     {0xfffe, 0xffff}}};

// Terminal codes.
constexpr std::string_view kPlain;
constexpr std::string_view kStrong = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kGood = "1;32";
constexpr std::array<std::string_view, 3> kSeverityLooks{"1;36", "1;35", "1;31"};

std::string shown(std::string_view text, std::string_view look, const TextStyle& style) {
  return style.colour && !look.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", look, printable(text)) : printable(text);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string name_text(const Frame& frame) {
  if (frame.function.empty()) return "??";
  return printable(frame.function.substr(0, kMaxNameSize)) + (frame.function.size() > kMaxNameSize ? "..." : "");
}

std::string location_text(const Frame& frame, const std::string& folder) {
  if (frame.file.empty())
    return frame.module.empty() ? "(generated code)" : fmt::format("({}+{:#x})", base_name(frame.module), frame.offset);
  const bool is_inside = !folder.empty() && frame.file.starts_with(folder + '/');
  const std::string file = frame.file.substr(is_inside ? folder.size() + 1 : 0);
  return frame.line != 0 ? fmt::format("{}:{}", file, frame.line) : file;
}

// A frame, or a run of frames that one line stands for.
struct Row {
  std::size_t depth;
  const Frame* frame;
  std::size_t runner_frames = 0;
};

struct Rows {
  std::vector<Row> rows;
  std::size_t left_out = 0;
};

// Without the C runtime's start, or what has started Python.
std::size_t useful_depth(const Frames& frames, std::size_t from) {
  for (std::size_t end = from + 1; end < frames.size(); ++end)
    if (frames[end - 1].python ? !frames[end].python : frames[end - 1].function == "main") return end;
  return frames.size();
}

Rows rows_of(const Frames& frames) {
  std::size_t anchor = 0;
  for (std::size_t depth = 0; depth < frames.size(); ++depth)
    if (frames[depth].site || frames[depth].place) anchor = depth;
  const std::size_t end = useful_depth(frames, anchor);
  std::vector<Row> rows;
  for (std::size_t depth = 0; depth < end; ++depth) {
    const bool folds = depth > anchor && is_test_runner(frames[depth]);
    if (folds && rows.back().runner_frames != 0)
      ++rows.back().runner_frames;
    else if (rows.size() == anchor + kFramesFromPlace)
      return {rows, end - depth};
    else
      rows.push_back({depth, &frames[depth], folds ? 1U : 0U});
  }
  return {rows};
}

std::string stack_text(const Rows& stack, std::size_t width, const TextStyle& style) {
  std::string text;
  for (const auto& [depth, frame, runner_frames] : stack.rows) {
    if (runner_frames != 0) {
      text += fmt::format("    {}\n", shown(counted(runner_frames, "frame") + " of the test runner", kFaint, style));
      continue;
    }
    const std::string line =
        fmt::format("#{} {:{}}  {}", depth, name_text(*frame), width, location_text(*frame, style.folder));
    text += fmt::format("  {} {}\n", frame->place && !frame->site ? '>' : ' ',
                        shown(line, frame->site || frame->place || frame->kernel ? kPlain : kFaint, style));
    if (!frame->source.empty())
      text += fmt::format("        {} {}\n", shown(fmt::format("{} |", frame->line), kFaint, style),
                          shown(frame->source, kStrong, style));
  }
  if (stack.left_out != 0)
    text += fmt::format("    {}\n", shown("and " + counted(stack.left_out, "more frame"), kFaint, style));
  return text;
}

std::string sides_text(std::span<const ResolvedSide> sides, const TextStyle& style) {
  std::vector<Rows> stacks;
  std::size_t width = 0;
  for (const ResolvedSide& side : sides)
    for (const Row& row : stacks.emplace_back(rows_of(side.frames)).rows)
      if (const std::size_t size = name_text(*row.frame).size(); size <= kMaxAlignedName && row.runner_frames == 0)
        width = std::max(width, size);

  std::string text;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (i != 0) text += fmt::format("  {}{}\n", printable(sides[i].side.role), sides[i].frames.empty() ? "" : ":");
    text += stack_text(stacks[i], width, style);
  }
  return text;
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

std::string with_detail(const std::string& subject, std::string_view separator, const std::string& detail) {
  return detail.empty() ? subject : fmt::format("{}{}{}", subject, separator, detail);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string spelled;
  while (!text.empty()) {
    auto [size, character] = first_character(text);
    for (const auto& [first, last] : kUnprintable)
      if (first <= character && character <= last) size = 0;
    if (size == 0) spelled += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    spelled += text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return spelled;
}

std::string notice_text(std::string_view notice) { return fmt::format("clsan: {}\n", printable(notice)); }

std::string finding_text(const ResolvedFinding& resolved, const TextStyle& style,
                         std::span<const std::string> remarks) {
  const auto& [finding, severity, sides] = resolved;
  std::string text = fmt::format(
      "clsan: {} {}\n", shown(fmt::format("{}:", name_of(severity)), kSeverityLooks[static_cast<int>(severity)], style),
      shown(fmt::format("{}: {}", finding.rule, finding.message), kStrong, style));
  text += sides_text(sides, style);
  if (!finding.missing.empty()) text += fmt::format("  missing: {}\n", printable(finding.missing));
  for (const std::string& remark : remarks) text += fmt::format("  {}\n", printable(remark));
  const std::string fix =
      finding.hint.empty() ? "" : fmt::format("{} {}    ", shown("fix:", kGood, style), printable(finding.hint));
  return text + fmt::format("  {}{}\n", fix, shown(fmt::format("more: clsan explain {}", finding.rule), kFaint, style));
}

std::string incident_text(std::string_view kind, std::string_view message, std::span<const ResolvedSide> sides,
                          const TextStyle& style) {
  const std::string_view look = kSeverityLooks[static_cast<int>(Severity::warning)];
  return fmt::format("clsan: {} {}\n", shown(fmt::format("{}:", kind), look, style), printable(message)) +
         sides_text(sides, style);
}

std::string launches_line(const Summary& summary) {
  if (summary.launches == 0) return {};
  return fmt::format("checked {} of {} kernel launch{}", summary.checked_launches, summary.launches,
                     summary.launches == 1 ? "" : "es");
}

std::vector<std::string> gap_lines(const Summary& summary) {
  std::vector<std::string> lines;
  for (const auto& [name, in_use, detail] : summary.watching)
    if (!in_use) lines.push_back(with_detail("not in use: " + name, ": ", detail));
  for (const auto& [reason, count, remedy] : summary.unwatched)
    if (count != 0) lines.push_back(with_detail(fmt::format("unwatched ({}): {}", count, reason), "; ", remedy));
  if (!summary.unmodelled.empty())
    lines.push_back(fmt::format("not modelled: {}", fmt::join(summary.unmodelled, ", ")));
  return lines;
}

std::string summary_text(const Summary& summary, const Tally& tally) {
  std::string text =
      notice_text(fmt::format("{} in {}{}{}", findings_text(tally), counted(summary.calls, "OpenCL call"),
                              tally.devices.empty() ? "" : " on ", fmt::join(tally.devices, ", ")));
  const auto is_note = [](const Tally::Listed& finding) { return finding.severity == Severity::note; };
  if (summary.commands == 0 && std::ranges::all_of(tally.findings, is_note))
    text += "  nothing was checked: no command was enqueued\n";
  if (const std::string line = launches_line(summary); !line.empty()) text += fmt::format("  {}\n", line);
  for (const std::string& line : gap_lines(summary)) text += fmt::format("  {}\n", printable(line));
  return text;
}

}  // namespace clsan::report
