#pragma once

namespace clsan::watch {

// The option of that name.
inline constinit bool self_check = false;

[[noreturn, gnu::cold]] void invariant_broken(const char* invariant);

inline void verify(bool holds, const char* invariant) {
  if (self_check && !holds) invariant_broken(invariant);
}

}  // namespace clsan::watch
