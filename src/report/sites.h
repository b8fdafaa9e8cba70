#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/resolved.h"

namespace clsan::report {

bool is_python_interpreter(const Frame& frame);
bool is_users_code(const Frame& frame);
bool is_test_runner(const Frame& frame);

// Marks the first frame in the user's own code, if there is one.
void mark_site(Frames& frames);

// Names the site's line, or its instruction where there is no debug information.
std::string site_key(const Frames& frames);

// Names the kernel's line. Empty if there is none.
std::string kernel_key(const Frames& frames);

// Survives rebuilds, moved lines and another checkout path.
std::string fingerprint(std::string_view rule, const Frames& main, const Frames& first_related);
std::string fingerprint(std::string_view rule, std::span<const ResolvedSide> sides);

}  // namespace clsan::report
