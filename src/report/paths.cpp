#include "report/paths.h"

#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "report/frame.h"

namespace clsan::report {

std::string working_folder() {
  std::string folder(PATH_MAX, '\0');
  return getcwd(folder.data(), folder.size()) != nullptr ? folder.c_str() : "";
}

std::string absolute_path(const std::string& path) {
  return path.starts_with('/') ? path : working_folder() + '/' + path;
}

std::string with_real_folder(const std::string& path) {
  const std::string name(base_name(path));
  std::string real(PATH_MAX, '\0');
  if (realpath(path.substr(0, path.size() - name.size()).c_str(), real.data()) == nullptr) return path;
  real.resize(real.find('\0'));
  return real.append(real.ends_with('/') ? "" : "/").append(name);
}

}  // namespace clsan::report
