// Fails a unit test that skips for a reason that skips.txt does not list.
#include <fnmatch.h>
#include <gtest/gtest.h>

#include <fstream>
#include <string>

namespace {

bool is_listed(const std::string& test, const std::string& reason) {
  const std::string head = "unit | ";
  const std::string tail = " | " + reason;
  std::ifstream list(SKIP_LIST);
  for (std::string line; std::getline(list, line);) {
    if (!line.starts_with(head) || !line.ends_with(tail)) continue;
    const std::string pattern = line.substr(head.size(), line.size() - head.size() - tail.size());
    if (fnmatch(pattern.c_str(), test.c_str(), 0) == 0) return true;
  }
  return false;
}

class ListedSkips : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    if (!result.Skipped()) return;
    const std::string reason = result.GetTestPartResult(result.total_part_count() - 1).message();
    if (!is_listed(std::string(test.test_suite_name()) + "." + test.name(), reason))
      ADD_FAILURE() << "skipped for a reason that " SKIP_LIST " does not list for this test: " << reason;
  }
};

const bool kInstalled = (testing::UnitTest::GetInstance()->listeners().Append(new ListedSkips), true);

}  // namespace
