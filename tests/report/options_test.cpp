#include "report/options.h"

#include <gmock/gmock.h>

#include "tests/report/temporary_folder.h"

namespace clsan::report {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array<std::string_view, 2> kRules{"event-leak", "use-after-unmap"};

class OptionsTest : public InTemporaryFolder {
 protected:
  static Options valid(const std::string& text) {
    ParsedOptions parsed = parse_options(text, kRules);
    EXPECT_THAT(parsed.problems, IsEmpty());
    return parsed.options;
  }
  static std::vector<std::string> problems(const std::string& text) { return parse_options(text, kRules).problems; }
};

TEST_F(OptionsTest, ReadsEachType) {
  const Options options = valid(
      "log_dir=logs:fail_on=never::exitcode=1:exitcode=7: quiet = true :watch_host=0:hang_timeout=0.5:"
      "suppressions=a:suppressions=/b:suppressions=./a:rule.event-leak=off:rule.use-after-unmap=note:");
  EXPECT_EQ(options.log_dir, folder / "logs");
  EXPECT_EQ(options.fail_on, std::nullopt);
  EXPECT_EQ(options.exitcode, 7);
  EXPECT_TRUE(options.quiet);
  EXPECT_FALSE(options.watch_host);
  EXPECT_EQ(options.hang_timeout, 0.5);
  EXPECT_THAT(options.suppressions, ElementsAre(folder / "a", "/b"));
  EXPECT_EQ(options.rule_severity.at("event-leak"), std::nullopt);
  EXPECT_EQ(options.rule_severity.at("use-after-unmap"), Severity::note);
}

TEST_F(OptionsTest, JoinsQuotedPieces) {
  EXPECT_EQ(valid(R"(log_dir='/a:b="c'"'s \ "#:quiet=1)").log_dir, R"(/a:b="c's \ #)");
}

TEST_F(OptionsTest, TheVariableWinsOverAnIncludedFile) {
  write("ci/options", "\xef\xbb\xbf# don't fail\r\nexitcode=3 # why\r\n\r\nquiet=1:log_dir='#logs'\ninclude=more");
  write("ci/more", "quiet=0\nmax_guards=5");
  const Options options = valid("exitcode=9:include=ci/options");
  EXPECT_EQ(options.exitcode, 9);
  EXPECT_TRUE(options.quiet);
  EXPECT_EQ(options.max_guards, 5);
  EXPECT_EQ(options.log_dir, folder / "ci/#logs");
}

TEST_F(OptionsTest, NamesTheNearestValidOne) {
  EXPECT_THAT(problems("halt_on_eror=1:rule.event_leak=off:event-leak"),
              ElementsAre("CLSAN_OPTIONS: unknown option 'halt_on_eror'; did you mean 'halt_on_error'?",
                          EndsWith("'rule.event_leak'; did you mean 'rule.event-leak'?"),
                          EndsWith("'event-leak'; did you mean 'rule.event-leak'?")));
}

TEST_F(OptionsTest, NamesNoneThatIsFarOff) {
  EXPECT_THAT(problems("detect_leaks=0"), ElementsAre("CLSAN_OPTIONS: unknown option 'detect_leaks'"));
}

TEST_F(OptionsTest, APathSwallowsNoOtherOption) {
  for (const char* text : {"log_dir=a,quiet=1", "log_dir=a b rule.event-leak=off", "quiet=1, exitcode=3"})
    EXPECT_THAT(problems(text), ElementsAre(HasSubstr("separate options with ':'"))) << text;
  for (const char* text : {"log_dir='a,quiet=1'", "log_dir=a,os=linux", "log_dir=a quiet"}) {
    EXPECT_THAT(problems(text), testing::IsEmpty()) << text;
    EXPECT_THAT(problems(options_text(parse_options(text, kRules).options)), testing::IsEmpty()) << text;
  }
}

TEST_F(OptionsTest, GoesOnAfterAMalformedOne) {
  for (const std::string bad : {"quiet", "quiet=2", "exitcode=256", "exitcode=-1", "max_guards=1x",
                                "max_guards=99999999999", "hang_timeout=nan", "hang_timeout=inf", "fail_on=note",
                                "rule.event-leak=never", "suppressions=", "include=", "wrapper='file:'"}) {
    const ParsedOptions parsed = parse_options(bad + ":watchpoints=0", kRules);
    EXPECT_THAT(parsed.problems, ElementsAre(HasSubstr("'" + bad.substr(0, bad.find('=')) + "'"))) << bad;
    EXPECT_FALSE(parsed.options.watchpoints);
    EXPECT_EQ(parsed.options.exitcode, 66);
  }
  EXPECT_THAT(problems("log_dir='open"), ElementsAre(EndsWith("the quote in 'log_dir' is never closed")));
}

TEST_F(OptionsTest, SaysWhatIsWrongWithAFile) {
  write("bad", "# comment\n\nquiet=maybe\n");
  EXPECT_THAT(problems("include=bad"), ElementsAre(EndsWith("/bad:3: option 'quiet' must be 0 or 1, not 'maybe'")));
  EXPECT_THAT(problems("include=absent"),
              ElementsAre(EndsWith("/absent: cannot read the options file: No such file or directory")));
  EXPECT_THAT(problems("include=."), ElementsAre(EndsWith("Is a directory")));
  write("loop", "include=loop");
  EXPECT_THAT(problems("include=loop"), ElementsAre(EndsWith("/loop includes itself")));
  for (int i = 0; i < 10; ++i) write(std::to_string(i), "include=" + std::to_string(i + 1));
  EXPECT_THAT(problems("include=0"), ElementsAre(HasSubstr("includes nest more than 8 deep")));
}

TEST_F(OptionsTest, FlagsWinAndNeedNoQuotes) {
  const Options options =
      parse_options("log_dir=a:wrapper=f", kRules, {{"log_dir", "/b:'"}, {"wrapper", "A::*"}}).options;
  EXPECT_EQ(options.log_dir, "/b:'");
  EXPECT_THAT(options.wrappers, ElementsAre(FramePattern("f"), FramePattern("A::*")));
}

TEST_F(OptionsTest, TheirTextGivesThemBack) {
  const Options options =
      valid(R"(log_dir="it's: "'"':fail_on=never:hang_timeout=1e-7:wrapper='A::*':wrapper=b:rule.event-leak=off)");
  EXPECT_EQ(assignments_of(valid(options_text(options)), true), assignments_of(options, true));
  EXPECT_EQ(options_text(valid("quiet=0:exitcode=3")), "exitcode=3");
}

TEST_F(OptionsTest, TheManualHasTheSameTable) {
  std::vector<std::vector<std::string>> rows;
  std::istringstream page(contents_of(OPTIONS_PAGE));
  for (std::string line; std::getline(page, line);) {
    if (!line.starts_with("| `")) continue;
    std::istringstream cells(line.substr(1));
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '|');) rows.back().push_back(cell.substr(1, cell.size() - 2));
  }
  ASSERT_EQ(rows.size(), option_table().size() + 2);  // and include and rule.NAME

  const Options defaults;
  for (std::size_t i = 0; i < option_table().size(); ++i) {
    const OptionInfo& option = option_table()[i];
    const std::string name(option.name);
    const std::string& shown_default = rows[i][2];
    EXPECT_EQ(rows[i][0], '`' + name + '`');
    EXPECT_EQ(rows[i][3], option.help);
    const Options shown =
        shown_default == "none" ? defaults : valid(name + '=' + shown_default.substr(1, shown_default.size() - 2));
    EXPECT_TRUE(std::visit([&](auto field) { return shown.*field == defaults.*field; }, option.field)) << name;
  }
}

}  // namespace
}  // namespace clsan::report
