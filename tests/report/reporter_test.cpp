#include "report/reporter.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <nlohmann/json.hpp>
#include <thread>

#include "report/hash.h"
#include "report/stacks.h"
#include "tests/report/temporary_folder.h"

namespace clsan::report {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr std::array<std::string_view, 2> kRules{"event-leak", "use-after-unmap"};

[[gnu::noinline]] StackId checksum() { return capture_stack(); }
[[gnu::noinline]] StackId from_vendor() { return checksum(); }
[[gnu::noinline]] StackId fetch() {
  const volatile StackId stack = capture_stack();  // or the compiler would merge this function with the first
  return stack;
}

Finding finding_at(StackId stack, Severity severity = Severity::error) {
  return {.rule = "use-after-unmap",
          .severity = severity,
          .message = "load from byte 400",
          .hint = "copy it out.",
          .main = {"load", stack, "host", 2},
          .related = {{"unmapped by", fetch(), "queue 1", 1}}};
}

Finding in_kernel(StackId launch, const KernelLine& line) {
  Finding finding = finding_at(launch);
  finding.main.in_kernel = line;
  return finding;
}

// Returns the child's wait status.
int in_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body());
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

class ReporterTest : public InTemporaryFolder {
 protected:
  ReporterTest() {
    for (const char* name : {"CLSAN_RUN_ID", "CLSAN_LABEL", "PYTEST_CURRENT_TEST"}) unsetenv(name);
    const int file = open("stderr", O_WRONLY | O_CREAT, 0600);
    dup2(file, STDERR_FILENO);
    close(file);
  }
  ~ReporterTest() override {
    dup2(real_stderr_, STDERR_FILENO);
    close(real_stderr_);
  }

  static Reporter start(const std::string& options = "") {
    setenv("CLSAN_OPTIONS", ("log_dir=new/logs:" + options).c_str(), 1);
    return {kRules, "/lib/libOpenCL.so.1"};
  }

  static std::string printed() { return contents_of("stderr"); }

  static std::vector<Json> records(const std::string& type) {
    std::vector<Json> found;
    for (const auto& log : std::filesystem::directory_iterator("new/logs")) {
      std::ifstream lines(log.path());
      for (std::string line; std::getline(lines, line);)
        if (const Json record = Json::parse(line); record["type"] == type) found.push_back(record);
    }
    return found;
  }

 private:
  int real_stderr_ = dup(STDERR_FILENO);
};

TEST_F(ReporterTest, PrintsAndLogsBothSides) {
  Reporter reporter = start("rule.event-leak=off");
  setenv("PYTEST_CURRENT_TEST", "test_decode (call)", 1);
  EXPECT_TRUE(reporter.report(finding_at(checksum())));

  EXPECT_THAT(printed(), testing::MatchesRegex("clsan: error: use-after-unmap: load from byte 400\n"
                                               "    #0 [^\n]*checksum  +[^\n]*reporter_test.cpp:[0-9]+\n.*"
                                               "  unmapped by:\n"
                                               "    #0 [^\n]*fetch .*"
                                               "  fix: copy it out.    more: clsan explain use-after-unmap\n"));
  const Json opening = records("start").at(0);
  EXPECT_EQ(opening["format"], 1);
  EXPECT_EQ(opening["pid"], getpid());
  EXPECT_EQ(opening["options"]["rule.event-leak"], "off");
  EXPECT_THAT(opening["argv"][0].get<std::string>(), HasSubstr("report_tests"));
  const Json record = records("finding").at(0);
  EXPECT_EQ(record["id"], 1);
  EXPECT_EQ(record["label"], "test_decode (call)");
  EXPECT_EQ(record["thread"], gettid());
  EXPECT_EQ(record["stack"][0]["site"], true);
  EXPECT_EQ(record["related"][0]["lane"], "queue 1");
}

TEST_F(ReporterTest, ListsEachSiteAndSeverityOnceWithACount) {
  Reporter reporter = start();
  for (Finding finding : {finding_at(checksum(), Severity::warning), finding_at(checksum()), finding_at(from_vendor()),
                          finding_at(fetch())}) {
    finding.related.clear();
    reporter.report(finding);
  }
  reporter.write_summary({});
  EXPECT_EQ(records("finding").size(), 3);
  EXPECT_EQ(records("summary").at(0)["repeats"], (Json{{"2", 2}}));
  EXPECT_EQ(reporter.site_of(checksum()), reporter.site_of(from_vendor()));
  EXPECT_NE(reporter.site_of(checksum()), reporter.site_of(fetch()));
}

TEST_F(ReporterTest, AKernelsLineStandsAboveItsLaunch) {
  Reporter reporter = start();
  Finding finding = in_kernel(checksum(), {"scale", "", 3, "\tout[i] =\t 1;\r"});
  finding.related[0].in_kernel = {"fill", "util.h", 7, "*p = 0;"};
  reporter.report(finding);

  EXPECT_THAT(printed(), testing::ContainsRegex("400\n    #0 scale +<kernel source>:3\n"
                                                "        3 \\| out\\[i] = 1;\n"
                                                "    #1 [^\n]*checksum .*"
                                                "    #0 fill +util.h:7\n"
                                                "        7 \\| \\*p = 0;\n"));
  const Json stack = records("finding").at(0)["stack"];
  EXPECT_EQ(stack[0], (Json{{"function", "scale"},
                            {"file", "<kernel source>"},
                            {"line", 3},
                            {"language", "opencl"},
                            {"text", "out[i] = 1;"}}));
  EXPECT_TRUE(stack[1].value("site", false));
  EXPECT_EQ(std::count_if(stack.begin() + 1, stack.end(), [](const Json& frame) { return frame.contains("place"); }),
            1);
}

TEST_F(ReporterTest, EachLineOfAKernelIsAFindingAndItsNumberIsNotInTheFingerprint) {
  Reporter reporter = start();
  const StackId launch = checksum();
  for (const KernelLine& line : std::vector<KernelLine>{{"scale", "", 3, "a[i] = 1;"},
                                                        {"scale", "", 3, "a[i] = 1;"},
                                                        {"scale", "", 9, "  a[i] = 1;"},
                                                        {"scale", "", 3, "b[i] = 1;"},
                                                        {"shift", "", 3, "a[i] = 1;"}})
    reporter.report(in_kernel(launch, line));
  reporter.report(finding_at(launch));

  const std::vector<Json> found = records("finding");
  ASSERT_EQ(found.size(), 5);
  EXPECT_EQ(found[0]["fingerprint"], found[1]["fingerprint"]);
  for (const int other : {2, 3, 4}) EXPECT_NE(found[0]["fingerprint"], found[other]["fingerprint"]);

  const auto fingerprint = [&](int index) {
    return std::stoull(found[index]["fingerprint"].get<std::string>(), nullptr, 16);
  };
  std::string sites = "use-after-unmap";
  for (const Json& side : {found[4], found[4]["related"][0]})
    sites += '\n' + side["stack"][0]["function"].get<std::string>() + "\nreporter_test.cpp";
  EXPECT_EQ(fingerprint(4), hash_bytes(sites));
  EXPECT_EQ(fingerprint(0), hash_bytes(sites + "\nscale\na[i] = 1;\n\n"));
}

TEST_F(ReporterTest, AKernelsTextIsCutAndStaysText) {
  Reporter reporter = start();
  std::string text = "\x1b[2J\nclsan: \xff";
  while (text.size() < 100'000) text += "\xe2\x82\xac";
  reporter.report(in_kernel(0, {"scale", "a\nb.h", 1, text}));
  EXPECT_THAT(printed(), HasSubstr("a\\x0ab.h:1\n        1 | \\x1b[2J\\x0aclsan: \xef\xbf\xbd\xe2\x82\xac"));
  EXPECT_THAT(printed(), HasSubstr("\xe2\x82\xac...\n"));
  EXPECT_LT(records("finding").at(0)["stack"][0]["text"].get<std::string>().size(), 210);
}

TEST_F(ReporterTest, ASuppressionMatchesAKernelsFunction) {
  write("known", "use-after-unmap:function:vendor_*\n");
  Reporter reporter = start("suppressions=known");
  const StackId launch = checksum();
  EXPECT_FALSE(reporter.report(in_kernel(launch, {"vendor_fft", "", 3, "a[i] = 1;"})));
  EXPECT_TRUE(reporter.report(in_kernel(launch, {"scale", "", 3, "a[i] = 1;"})));
}

TEST_F(ReporterTest, TheSummarySaysHowManyLaunchesWereChecked) {
  start().write_summary({.commands = 20});
  EXPECT_THAT(printed(), Not(HasSubstr("launch")));
  start().write_summary(
      {.commands = 20, .launches = 14, .checked_launches = 12, .unwatched = {{"kernel \x1b[2J", 2, ""}}});
  EXPECT_THAT(printed(), HasSubstr("  checked 12 of 14 kernel launches\n  unwatched (2): kernel \\x1b[2J\n"));
}

TEST_F(ReporterTest, RepeatsTakeNoMemory) {
  Reporter reporter = start();
  const Finding finding = finding_at(checksum());
  reporter.report(finding);
  const std::size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 10000; ++i) reporter.report(finding);
  EXPECT_EQ(mallinfo2().uordblks, before);
}

TEST_F(ReporterTest, CountsAcrossThreads) {
  Reporter reporter = start();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads)
    thread = std::thread([&] {
      for (int i = 0; i < 1000; ++i) reporter.report(finding_at(checksum()));
    });
  for (std::thread& thread : threads) thread.join();
  reporter.write_summary({});
  EXPECT_EQ(records("summary").at(0)["repeats"], (Json{{"1", 4000}}));
}

TEST_F(ReporterTest, ASuppressedFindingHidesNoOther) {
  write("known", "use-after-unmap:function:*from_vendor\n*:never\n");
  Reporter reporter = start("suppressions=known");
  EXPECT_FALSE(reporter.report(finding_at(from_vendor())));
  EXPECT_EQ(reporter.exit_status(0), 0);
  EXPECT_TRUE(reporter.report(finding_at(checksum())));
  EXPECT_FALSE(reporter.report(finding_at(from_vendor())));
  reporter.write_summary({});
  EXPECT_EQ(records("finding").size(), 1);
  const Json lines = records("summary").at(0)["suppressions"];
  EXPECT_EQ(lines[0]["hits"], 2);
  EXPECT_EQ(lines[1]["hits"], 0);
}

TEST_F(ReporterTest, OptionsDecideTheVerdict) {
  struct Case {
    const char* options;
    Severity severity;
    int status;
    bool halts;
  };
  for (const Case& test : {Case{"", Severity::error, 66, false}, Case{"halt_on_error=1", Severity::warning, 0, false},
                           Case{"halt_on_error=1:fail_on=warning:exitcode=3", Severity::warning, 3, true},
                           Case{"halt_on_error=1:fail_on=never", Severity::error, 0, true},
                           Case{"halt_on_error=1:rule.use-after-unmap=error", Severity::note, 66, true},
                           Case{"halt_on_error=1:rule.use-after-unmap=off", Severity::error, 0, false}}) {
    Reporter reporter = start(test.options);
    const Finding finding = finding_at(checksum(), test.severity);
    reporter.report(finding);
    EXPECT_EQ(reporter.exit_status(0), test.status) << test.options;
    EXPECT_EQ(reporter.exit_status(5), 5);
    EXPECT_EQ(reporter.halts(finding), test.halts) << test.options;
  }
}

TEST_F(ReporterTest, TheSummaryCountsNotesAndSaysWhatWentUnwatched) {
  Reporter reporter = start();
  reporter.add_device("cpu");
  reporter.add_device("cpu");
  reporter.report(finding_at(checksum(), Severity::note));
  const Summary summary{.calls = 12,
                        .commands = 3,
                        .watching = {{"guards", true, ""}, {"watchpoints", false, "allow perf_event_open"}},
                        .unwatched = {{"smaller than a page", 3, "enable watchpoints"}},
                        .unmodelled = {"clMemFreeINTEL"}};
  reporter.write_summary(summary);
  reporter.write_summary(summary);
  EXPECT_EQ(printed(),
            "clsan: 1 note in 12 OpenCL calls on cpu\n"
            "  not in use: watchpoints: allow perf_event_open\n"
            "  unwatched (3): smaller than a page; enable watchpoints\n"
            "  not modelled: clMemFreeINTEL\n");
  EXPECT_EQ(records("finding").size(), 1);
  EXPECT_EQ(records("device").size(), 1);
  EXPECT_EQ(records("summary").size(), 1);
}

TEST_F(ReporterTest, SaysThatNothingWasCheckedWithoutACommand) {
  start().write_summary({.calls = 2});
  EXPECT_THAT(printed(), HasSubstr("nothing was checked"));
}

TEST_F(ReporterTest, LogsEachTestThatMakesAFindingAgain) {
  Reporter reporter = start();
  const Finding finding = finding_at(checksum());
  for (const char* label : {"first", "first", "second", "second"}) {
    setenv("CLSAN_LABEL", label, 1);
    reporter.report(finding);
  }
  EXPECT_THAT(records("repeat"), testing::ElementsAre(Json{{"type", "repeat"}, {"id", 1}, {"label", "second"}}));
}

TEST_F(ReporterTest, CountsFramesThatLackedADescriptor) {
  EXPECT_EQ(in_child([] {
              Reporter reporter = start();
              const rlimit none{0, 0};
              setrlimit(RLIMIT_NOFILE, &none);
              reporter.report(finding_at(checksum()));
              reporter.write_summary({});
              return 0;
            }),
            0);
  EXPECT_THAT(records("summary").at(0)["unwatched"].dump(), HasSubstr("no descriptor was free"));
}

TEST_F(ReporterTest, KeepsTheVerdictIfNeitherLogNorLauncherCanBeReached) {
  setenv("CLSAN_RUN_ID", "a launcher that is gone", 1);
  write("file", "");
  Reporter reporter = start("log_dir=file/logs");
  EXPECT_THAT(printed(), HasSubstr("its verdict may miss this process"));
  EXPECT_EQ(reporter.exit_status(0), 0);
  reporter.report(finding_at(checksum()));
  EXPECT_EQ(reporter.exit_status(0), 66);
}

TEST_F(ReporterTest, QuietPrintsOnlyOptionProblems) {
  Reporter reporter = start("quiet=1:exitcod=1");
  reporter.report(finding_at(checksum()));
  reporter.write_summary({});
  EXPECT_EQ(printed(), "clsan: CLSAN_OPTIONS: unknown option 'exitcod'; did you mean 'exitcode'?\n");
}

TEST_F(ReporterTest, LeavesTheVerdictToTheLauncher) {
  setenv("CLSAN_RUN_ID", "abc", 1);
  Reporter reporter = start();
  reporter.report(finding_at(checksum()));
  reporter.write_summary({});
  EXPECT_EQ(reporter.exit_status(0), 0);
  EXPECT_THAT(printed(), testing::EndsWith("clsan explain use-after-unmap\n"));
  EXPECT_EQ(records("start").at(0)["run"], "abc");
}

TEST_F(ReporterTest, AHangIsToldButFailsNothing) {
  Reporter reporter = start();
  reporter.report_hang("clFinish has blocked for 5 s", checksum(), {{"user event made by", fetch()}});
  EXPECT_THAT(printed(), testing::StartsWith("clsan: hang: clFinish has blocked for 5 s\n    #0 "));
  EXPECT_EQ(records("hang").at(0)["related"][0]["role"], "user event made by");
  EXPECT_EQ(reporter.exit_status(0), 0);
}

TEST_F(ReporterTest, TheProgramsTextStaysText) {
  Reporter reporter = start();
  Finding finding = finding_at(0);
  finding.message = "kernel \x1b[2J\n\xff{}";
  reporter.report(finding);
  EXPECT_THAT(printed(), HasSubstr("kernel \\x1b[2J\\x0a\\xff{}\n"));
  EXPECT_EQ(records("finding").at(0)["message"], "kernel \x1b[2J\n\uFFFD{}");
}

TEST_F(ReporterTest, AFindingSurvivesACrash) {
  const int status = in_child([] {
    Reporter reporter = start();
    reporter.report(finding_at(checksum()));
    return raise(SIGKILL);
  });
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(records("finding").size(), 1);
}

TEST_F(ReporterTest, AForkedChildStartsAfresh) {
  Reporter reporter = start();
  const Finding finding = finding_at(checksum());
  reporter.report(finding);
  for (const bool child_reports : {false, true}) {
    reporter.before_fork();
    const int status = in_child([&] {
      reporter.after_fork(true);
      if (child_reports) reporter.report(finding);
      reporter.write_summary({});
      return reporter.exit_status(0);
    });
    reporter.after_fork(false);
    EXPECT_EQ(WEXITSTATUS(status), child_reports ? 66 : 0);
    EXPECT_EQ(records("start").size(), child_reports ? 2 : 1);
    EXPECT_EQ(records("finding").size(), child_reports ? 2 : 1);
  }
}

TEST_F(ReporterTest, AnUnwritableFolderGetsOneMessage) {
  write("file", "");
  Reporter reporter = start("log_dir=file/logs:quiet=1");
  EXPECT_TRUE(reporter.report(finding_at(checksum())));
  reporter.write_summary({});
  EXPECT_THAT(printed(), testing::MatchesRegex("clsan: cannot write the log [^\n]*: Not a directory\n"));
}

TEST_F(ReporterTest, ALogThatLostARecordHasNoSummary) {
  EXPECT_EQ(in_child([] {
              Reporter reporter = start("quiet=1");
              rlimit limit{};
              getrlimit(RLIMIT_FSIZE, &limit);
              const rlimit full{file_size(*std::filesystem::directory_iterator("new/logs")), limit.rlim_max};
              setrlimit(RLIMIT_FSIZE, &full);
              reporter.report(finding_at(checksum()));
              setrlimit(RLIMIT_FSIZE, &limit);
              reporter.write_summary({});
              return 0;
            }),
            0);
  EXPECT_THAT(printed(), testing::MatchesRegex("clsan: cannot write the log [^\n]*: File too large\n"));
  EXPECT_EQ(records("summary").size(), 0);
}

TEST_F(ReporterTest, AClosedPipeDoesNotEndTheProgram) {
  EXPECT_EQ(in_child([] {
              std::array<int, 2> ends{};
              if (pipe(ends.data()) != 0) return 1;
              signal(SIGPIPE, SIG_DFL);
              close(ends[0]);
              dup2(ends[1], STDERR_FILENO);
              return start().report(finding_at(checksum())) ? 0 : 1;
            }),
            0);
}

TEST_F(ReporterTest, NeverWritesIntoTheProgramsFiles) {
  EXPECT_EQ(in_child([] {
              Reporter reporter = start();
              close_range(0, ~0U, 0);
              for (int i = 0; i < 20; ++i) open("data", O_WRONLY | O_CREAT, 0600);
              reporter.report(finding_at(checksum()));
              return 0;
            }),
            0);
  EXPECT_EQ(contents_of("data"), "");
  EXPECT_EQ(records("finding").size(), 1);
}

TEST_F(ReporterTest, TheLogIsClosedOnExec) {
  const Reporter reporter = start();
  ASSERT_EQ(std::system("ls -l /proc/self/fd > inherited"), 0);
  EXPECT_THAT(contents_of("inherited"), testing::AllOf(HasSubstr("/stderr"), Not(HasSubstr(".jsonl"))));
}

}  // namespace
}  // namespace clsan::report
