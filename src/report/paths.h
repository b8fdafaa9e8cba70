#pragma once

#include <string>

// Unlike std::filesystem's, these do not call malloc, which the program may be inside of or may have wrecked.
namespace clsan::report {

// Empty if it is gone.
std::string working_folder();

std::string absolute_path(const std::string& path);

// "$ORIGIN/../lib" may lead through links, so only the file system can shorten it. The last name stays.
std::string with_real_folder(const std::string& path);

}  // namespace clsan::report
