#pragma once

#include <span>
#include <string>

#include "report/frame_pattern.h"
#include "report/resolved.h"

// A side's site is often inside a wrapper that every caller goes through. Its place is the line that needs the fix.
namespace clsan::report {

// When more tests than this are the place of findings with the same sites, the fault is in the code that they share.
constexpr std::size_t kMaxTestsToBlame = 3;

// What the places are in. A program's entry point may be a test too, where each test is a program.
enum class Blame { sites, caller, test, program };

// Marks a place on each side that has a site: in the innermost function where the first two stacks part, or else the
// first line outside the wrappers.
Blame mark_places(std::span<ResolvedSide> sides, std::span<const FramePattern> wrappers);

// Names the place's line, or the site's where no place is marked.
std::string place_key(const Frames& frames);

}  // namespace clsan::report
