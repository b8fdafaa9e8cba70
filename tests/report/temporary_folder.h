#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace clsan::report {

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Runs each test inside an empty folder.
class InTemporaryFolder : public testing::Test {
 protected:
  InTemporaryFolder() {
    std::string name = testing::TempDir() + "clsan-test-XXXXXX";
    folder = std::filesystem::canonical(mkdtemp(name.data()));
    std::filesystem::current_path(folder);
  }
  ~InTemporaryFolder() override {
    std::filesystem::current_path(previous_);
    std::filesystem::remove_all(folder);
  }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }

  std::filesystem::path folder;

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
};

}  // namespace clsan::report
