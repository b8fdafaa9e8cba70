#pragma once

#include <filesystem>
#include <optional>
#include <string>

// Starts the program of `clsan run` at once, so that Python loads while it runs. Returns what the Python
// command needs to take over, "PID,INBOX,RUN_ID,LOG_FOLDER", and leaves all signals blocked for it.
//
// With a baseline, with --pytest, or where there is anything to complain of, it changes nothing, and leaves the start
// to Python.
std::optional<std::string> head_start(char** words, const std::filesystem::path& prefix);
