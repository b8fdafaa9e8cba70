#include "report/suppressions.h"

#include <gmock/gmock.h>

#include "tests/report/temporary_folder.h"

namespace clsan::report {
namespace {

using testing::EndsWith;

constexpr std::array<std::string_view, 2> kRules{"event-leak", "memory-leak"};

class Suppressions : public InTemporaryFolder {
 protected:
  std::vector<Suppression> read(const std::string& text) {
    write("süp press", text);
    return read_suppressions(std::array<std::string, 1>{"süp press"}, kRules, problems);
  }

  bool matches(const std::string& line) {
    const Frames stack{
        {.function = "main"},
        {.function = "file::open", .file = "/src/codec/decode.cpp", .line = 41, .module = "/lib/libcodec.so.1"}};
    return read(line).at(0).matches("event-leak", stack);
  }

  std::vector<std::string> problems;
};

TEST_F(Suppressions, MatchWholeNamesAndEndsOfPaths) {
  for (const char* line : {"event-leak:main", "*:file::open", "*:function:file::*", "*:decode.cpp",
                           "*:file:codec/*.cpp", "*:file:/src/*", " event-leak : module : libcodec.so.[0-9] "})
    EXPECT_TRUE(matches(line)) << line;
  for (const char* line :
       {"memory-leak:*", "*:mai", "*:open", "*:code.cpp", "*:file:main", "*:module:decode.cpp", "*:function:libcodec*"})
    EXPECT_FALSE(matches(line)) << line;
}

TEST_F(Suppressions, AFileMayHaveALine) {
  EXPECT_TRUE(matches("*:file:decode.cpp:41"));
  EXPECT_FALSE(matches("*:file:decode.cpp:4"));
  EXPECT_FALSE(matches("*:file:*1"));
}

TEST_F(Suppressions, AFileInAnotherEncodingIsNamedAndStillUsed) {
  EXPECT_EQ(read("*:main\n# caf\xe9\n").size(), 1);
  EXPECT_THAT(problems, testing::ElementsAre(testing::StartsWith("süp press:2: the suppression file is not UTF-8")));
}

TEST_F(Suppressions, AStarNeedsNoStack) { EXPECT_TRUE(read("event-leak:*").at(0).matches("event-leak", {})); }

TEST_F(Suppressions, AcceptFilesFromAnyEditor) {
  const std::vector<Suppression> lines = read("\xef\xbb\xbf# why\r\n\r\n \t*:main \r\n  # more\r\n*:{lambda()#1}");
  EXPECT_THAT(problems, testing::IsEmpty());
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].pattern, "*:main");
  EXPECT_EQ(lines[0].line, 3);
  EXPECT_EQ(lines[1].where.glob(), "{lambda()#1}");
}

TEST_F(Suppressions, AcceptFilesThatWereJoined) {
  EXPECT_EQ(read("\xef\xbb\xbf*:one\n\xef\xbb\xbf*:two\n\xef\xbb\xbf").size(), 2);
  EXPECT_THAT(problems, testing::IsEmpty());
}

TEST_F(Suppressions, AFileInUtf16GetsOneMessage) {
  EXPECT_THAT(read(std::string("a\0\n\0b\0\n\0", 8)), testing::IsEmpty());
  EXPECT_THAT(problems, testing::ElementsAre(EndsWith("save it as UTF-8 text")));
}

TEST_F(Suppressions, ABadLineGetsItsPlaceAndCause) {
  EXPECT_EQ(read("main\nevent-leek:main\n*:file:\n*:good\n").size(), 1);
  read_suppressions(std::array<std::string, 1>{"absent"}, kRules, problems);
  EXPECT_THAT(problems,
              testing::ElementsAre("süp press:1: expected RULE:GLOB, but 'main' has no colon",
                                   "süp press:2: unknown rule 'event-leek'; did you mean 'event-leak'?",
                                   testing::StartsWith("süp press:3: the glob is empty"),
                                   EndsWith("absent: cannot read the suppression file: No such file or directory")));
}

}  // namespace
}  // namespace clsan::report
