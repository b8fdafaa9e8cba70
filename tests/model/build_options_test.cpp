#include "model/build_options.h"

#include <gmock/gmock.h>

#include <random>

namespace clsan::model {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(BuildOptions, TurnsEachMacroIntoALine) {
  EXPECT_EQ(BuildOptions("-DA -D B=2 -DC= -DD=x==y -DF(x)=(x+1)").definitions,
            "#define A 1\n#define B 2\n#define C \n#define D x==y\n#define F(x) (x+1)\n");
}

TEST(BuildOptions, QuotesKeepSpaces) {
  const BuildOptions options(R"(-DT="unsigned int" -I "my headers" -I'their "own" headers')");
  EXPECT_EQ(options.definitions, "#define T unsigned int\n");
  EXPECT_THAT(options.include_folders, ElementsAre("my headers", "their \"own\" headers"));
  EXPECT_THAT(options.others, IsEmpty());
}

TEST(BuildOptions, AQuotedLineBreakStartsNoDirective) {
  EXPECT_EQ(BuildOptions("-DA=\"1\n#error\"").definitions, "#define A 1 #error\n");
}

TEST(BuildOptions, AnOptionWithoutItsValueAddsNothing) {
  for (const char* text : {"", " \t\n", "-D", "-I", "-D ", "-I \"\""}) {
    const BuildOptions options(text);
    EXPECT_THAT(options.definitions, IsEmpty()) << text;
    EXPECT_THAT(options.include_folders, IsEmpty()) << text;
    EXPECT_THAT(options.others, IsEmpty()) << text;
  }
}

TEST(BuildOptions, GivesBackWhatRandomOptionsWereMadeOf) {
  std::mt19937 random(1);
  const auto one_of = [&](std::initializer_list<const char*> choices) {
    return std::string(choices.begin()[random() % choices.size()]);
  };
  for (int round = 0; round < 2000; ++round) {
    std::string text = one_of({"", " "});
    BuildOptions expected("");
    for (unsigned count = random() % 8; count > 0; --count) {
      const std::string kind = one_of({"-D", "-I", "other"});
      const std::string value = one_of({"1", "a/b", "-Dx", "two words", "a=b"});
      const std::string quote = value == "two words" ? one_of({"\"", "'"}) : one_of({"", "\""});
      if (kind == "other") {
        text += expected.others.emplace_back(one_of({"-w", "-cl-std=CL1.2", "-cl-denorms-are-zero"}));
      } else {
        text.append(kind).append(one_of({"", " ", " \t"})).append(kind == "-D" ? "NAME=" : "");
        text.append(quote).append(value).append(quote);
      }
      if (kind == "-D") expected.definitions.append("#define NAME ").append(value).append("\n");
      if (kind == "-I") expected.include_folders.push_back(value);
      text += one_of({" ", "  ", "\t", "\r\n"});
    }
    const BuildOptions options(text);
    ASSERT_EQ(options.definitions, expected.definitions) << text;
    ASSERT_EQ(options.include_folders, expected.include_folders) << text;
    ASSERT_EQ(options.others, expected.others) << text;
  }
}

}  // namespace
}  // namespace clsan::model
