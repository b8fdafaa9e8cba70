#pragma once

#include <string>
#include <string_view>

// The way to `clsan run` for records that cannot be written to a file. It is a socket with an abstract name, so it
// needs no disk, no permission and no inherited descriptor. Each connection carries "LOG_NAME SIZE\n", then the
// records.
namespace clsan::report {

// Returns the listening descriptor, or -1.
int open_inbox(const std::string& run);

bool send_to_inbox(const std::string& run, std::string_view log_name, std::string_view records);

}  // namespace clsan::report
