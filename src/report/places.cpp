#include "report/places.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "report/sites.h"

namespace clsan::report {
namespace {

using Depths = std::vector<std::size_t>;

// The frames that could be to blame, innermost first.
Depths suspects(const Frames& frames, std::span<const FramePattern> wrappers) {
  Depths depths;
  for (std::size_t depth = std::ranges::find_if(frames, &Frame::site) - frames.begin(); depth < frames.size();
       ++depth) {
    const Frame& frame = frames[depth];
    const auto is_wrapper = [&](const FramePattern& wrapper) { return wrapper.matches(frame); };
    if ((frame.site || is_users_code(frame)) && !is_test_runner(frame) && std::ranges::none_of(wrappers, is_wrapper))
      depths.push_back(depth);
  }
  return depths;
}

bool same_name(const Frame& one, const Frame& other) {
  return one.function == other.function && one.file == other.file && one.module == other.module;
}

bool same_line(const Frame& one, const Frame& other) {
  return same_name(one, other) && (one.file.empty() ? one.offset == other.offset : one.line == other.line);
}

// A stack from one of its frames outwards.
struct Tail {
  const Frames& frames;
  std::size_t depth;

  const Frame& frame() const { return frames[depth]; }
  std::span<const Frame> callers() const { return std::span(frames).subspan(depth + 1); }
  Frame callee() const { return depth == 0 ? Frame{} : frames[depth - 1]; }
};

// As far as both are known: deep stacks are cut short.
bool same_callers(const Tail& one, const Tail& other) {
  const std::size_t known = std::min(one.callers().size(), other.callers().size());
  return known != 0 && std::ranges::equal(one.callers().first(known), other.callers().first(known), same_line);
}

// Debug information gives all the lambdas of a file one name.
bool has_own_name(const Frame& frame) {
  return !frame.function.empty() && !frame.function.starts_with("operator()") && frame.function != "<lambda>";
}

bool part_here(const Tail& one, const Tail& other) {
  if (!same_name(one.frame(), other.frame())) return false;
  // One line can hold both calls, as in `show(fetch().front())`.
  if (same_line(one.frame(), other.frame()))
    return same_callers(one, other) && !same_name(one.callee(), other.callee());
  // Without a name, only their callers show that two addresses lie in one function.
  return has_own_name(one.frame()) || same_callers(one, other);
}

std::optional<std::pair<std::size_t, std::size_t>> parting(const Frames& one, const Depths& its_suspects,
                                                           const Frames& other, const Depths& other_suspects) {
  for (const std::size_t depth : its_suspects)
    for (const std::size_t other_depth : other_suspects)
      if (part_here({one, depth}, {other, other_depth})) return std::pair(depth, other_depth);
  return std::nullopt;
}

bool is_test(const Tail& tail) {
  const std::string& function = tail.frame().function;
  const std::string_view name = std::string_view(function).substr(function.rfind(':') + 1);
  return name.starts_with("test") || name.starts_with("Test") ||
         (!tail.callers().empty() && is_test_runner(tail.callers().front()));
}

}  // namespace

Blame mark_places(std::span<ResolvedSide> sides, std::span<const FramePattern> wrappers) {
  std::vector<Depths> depths;
  for (const ResolvedSide& side : sides) depths.push_back(suspects(side.frames, wrappers));
  const auto parted =
      deciding_sides(sides).size() > 1 ? parting(sides[0].frames, depths[0], sides[1].frames, depths[1]) : std::nullopt;

  for (std::size_t i = 0; i < sides.size(); ++i) {
    Frames& frames = sides[i].frames;
    if (depths[i].empty()) continue;
    std::size_t place = depths[i].front();
    if (parted && i < 2) {
      place = i == 0 ? parted->first : parted->second;
    } else if (parted) {
      const auto is_shared = [&](std::size_t depth) {
        return same_name(frames[depth], sides[0].frames[parted->first]);
      };
      if (const auto shared = std::ranges::find_if(depths[i], is_shared); shared != depths[i].end()) place = *shared;
    }
    frames[place].place = true;
  }

  const auto is_callers = [](const Frame& frame) { return frame.place && !frame.site; };
  const auto has_moved = [&](const ResolvedSide& side) { return std::ranges::any_of(side.frames, is_callers); };
  if (std::ranges::none_of(deciding_sides(sides), has_moved)) return Blame::sites;
  // Code that the user calls a wrapper is never at fault, however many tests get it wrong.
  if (!parted || !sides[0].frames[depths[0].front()].site) return Blame::caller;
  const Tail blamed{sides[0].frames, parted->first};
  if (blamed.frame().function == "main" || blamed.frame().function == "<module>") return Blame::program;
  return is_test(blamed) ? Blame::test : Blame::caller;
}

std::string place_key(const Frames& frames) {
  const auto place = std::ranges::find_if(frames, &Frame::place);
  return place == frames.end() ? site_key(frames) : site_key({*place});
}

}  // namespace clsan::report
