// What the generator says. Every message names the seed.
#pragma once

#include <cstdint>
#include <string>

namespace report {

inline bool tracing = false;

// Labels clsan's findings with the seed, and fails the run if the seed does not end.
void begin_seed(std::uint64_t seed);

// For the trace of a seed that runs several programs at once.
inline thread_local int program_number = 0;

void trace(const std::string& step);
void say(const std::string& text);
[[noreturn]] void fail(const std::string& why);
void check(int status, const std::string& call);

}  // namespace report
