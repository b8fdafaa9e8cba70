#include "tests/layer/checked.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

extern "C" cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_ret,
                              const cl_icd_dispatch** ours);

namespace {

using Findings = std::vector<std::string>;

// clsan starts once in a process, so all its tests share one log.
class Layer : public testing::Environment {
 public:
  void SetUp() override {
    folder_ = testing::TempDir() + "clsan-layer-XXXXXX";
    ASSERT_TRUE(mkdtemp(folder_.data()));
    setenv("CLSAN_OPTIONS", ("self_check=1:fail_on=never:log_dir=" + folder_).c_str(), 1);
    cl_uint entries = 0;
    ASSERT_CL(clInitLayer(sizeof(cl_icd_dispatch) / sizeof(void*), &fake::dispatch(), &entries, &table));
  }

  void TearDown() override { std::filesystem::remove_all(folder_); }

  // The errors and warnings since the last call.
  Findings take_findings() {
    Findings found;
    const std::filesystem::directory_iterator log(folder_);
    if (log == std::filesystem::directory_iterator()) return {"clsan has written no log"};
    std::ifstream lines(log->path());
    lines.seekg(bytes_read_);
    for (std::string line; std::getline(lines, line); bytes_read_ += std::ssize(line) + 1) {
      const auto record = nlohmann::json::parse(line);
      // A driver-hazard is no fault of the program's.
      if (record.at("type") == "finding" && record.at("severity") != "note" && record.at("rule") != "driver-hazard")
        found.push_back(record.value("severity", "") + ": " + record.value("rule", ""));
    }
    return found;
  }

  const cl_icd_dispatch* table = nullptr;

 private:
  std::string folder_;
  std::streamoff bytes_read_ = 0;
};

Layer* const layer = static_cast<Layer*>(testing::AddGlobalTestEnvironment(new Layer));

Findings run(const std::function<void(Rig&)>& program, const fake::Settings& settings) {
  {
    Rig rig(*layer->table, settings);
    program(rig);
  }
  return layer->take_findings();
}

}  // namespace

void expect_clean(const std::function<void(Rig&)>& program, bool early_writes) {
  for (fake::Settings settings : many_drivers()) {
    SCOPED_TRACE(describe(settings));
    settings.early_writes = early_writes;
    {
      SCOPED_TRACE("without clsan, so the fault is the test's");
      Rig bare(fake::dispatch(), settings);
      program(bare);
    }
    EXPECT_THAT(run(program, settings), testing::IsEmpty());
    if (testing::Test::HasFailure()) return;
  }
}

void expect_only_when_wrong(const std::string& finding, const std::function<void(Rig&, bool wrong)>& program) {
  expect_clean([&](Rig& rig) { program(rig, false); });
  // At this pace, even a program that forgets a flush ends.
  const fake::Settings settings{.pace = fake::Pace::eager};
  EXPECT_THAT(run([&](Rig& rig) { program(rig, true); }, settings), testing::ElementsAre(finding));
}
