#include "report/places.h"

#include <gmock/gmock.h>

#include "report/sites.h"
#include "report/text.h"

namespace clsan::report {
namespace {

using testing::ElementsAre;

Frame at(const char* function, int line) {
  return {.function = function, .file = "/app/a.cpp", .line = line, .module = "/app/a"};
}

Frame stripped(std::uintptr_t offset) { return {.module = "/app/a", .offset = offset}; }

class Places : public testing::Test {
 protected:
  // The depth of each side's place.
  std::vector<std::ptrdiff_t> of(std::vector<Frames> stacks, const std::vector<FramePattern>& wrappers = {}) {
    sides.clear();
    for (Frames& frames : stacks) {
      mark_site(frames);
      sides.push_back({{"earlier"}, frames});
    }
    blame = mark_places(sides, wrappers);
    std::vector<std::ptrdiff_t> depths;
    for (const auto& [side, frames] : sides)
      depths.push_back(std::ranges::find_if(frames, &Frame::place) - frames.begin());
    return depths;
  }

  std::vector<ResolvedSide> sides;
  Blame blame = Blame::sites;
};

TEST_F(Places, AreInTheInnermostFunctionWhereTheStacksPart) {
  EXPECT_THAT(of({{at("get", 1), at("decode", 11), at("main", 21)},
                  {at("call", 2), at("fetch", 3), at("decode", 10), at("main", 20)},
                  {at("map", 4), at("decode", 9), at("main", 20)}}),
              ElementsAre(1, 2, 1));
  EXPECT_EQ(blame, Blame::caller);
}

TEST_F(Places, PassOverAWrapperThatBothSidesUse) {
  EXPECT_THAT(of({{at("call", 1), at("launch", 2), at("f", 11)}, {at("call", 1), at("launch", 2), at("f", 10)}}),
              ElementsAre(2, 2));
}

TEST_F(Places, MayBeOneLineWithTwoCalls) {
  EXPECT_THAT(of({{at("get", 1), at("f", 10), at("main", 20)}, {at("fetch", 2), at("f", 10), at("main", 20)}}),
              ElementsAre(1, 1));
}

TEST_F(Places, AreTheSitesWhereNoFunctionIsShared) {
  EXPECT_THAT(of({{at("get", 1), at("worker", 10)}, {at("fetch", 2), at("main", 20)}}), ElementsAre(0, 0));
  EXPECT_EQ(blame, Blame::sites);
}

TEST_F(Places, AreNeverInAMarkedWrapper) {
  const Frames one{at("Queue::submit", 1), at("f", 11)};
  const Frames other{at("Queue::submit", 2), at("f", 10)};
  EXPECT_THAT(of({one, other}), ElementsAre(0, 0));
  EXPECT_THAT(of({one, other}, {FramePattern("Queue::*")}), ElementsAre(1, 1));
  EXPECT_THAT(of({one}, {FramePattern("Queue::*")}), ElementsAre(1));
}

TEST_F(Places, AreNeverInTheTestRunner) {
  EXPECT_THAT(of({{at("get", 1), at("A::TestBody", 10), at("testing::Test::Run", 31)},
                  {at("fetch", 2), at("A::SetUp", 20), at("testing::Test::Run", 30)}}),
              ElementsAre(0, 0));
}

TEST_F(Places, TellATestFromOtherCallers) {
  const std::vector<Frames> stacks{{at("get", 1), at("check", 11), at("Catch::invoke", 30)},
                                   {at("fetch", 2), at("check", 10), at("Catch::invoke", 30)}};
  of(stacks);
  EXPECT_EQ(blame, Blame::test);
  of(stacks, {FramePattern("get")});
  EXPECT_EQ(blame, Blame::caller);
}

TEST_F(Places, AreInALambdaOnlyIfItHoldsBothSides) {
  for (const char* lambda : {"operator()", "operator()<int>", "<lambda>"}) {
    EXPECT_THAT(of({{at(lambda, 2), at("f", 11)}, {at(lambda, 1), at("f", 10)}}), ElementsAre(1, 1));
    EXPECT_THAT(of({{at(lambda, 2), at("f", 10)}, {at(lambda, 1), at("f", 10)}}), ElementsAre(0, 0));
  }
}

TEST_F(Places, NeedNoSymbols) {
  EXPECT_THAT(of({{stripped(1), stripped(11), stripped(20), stripped(30)},
                  {stripped(2), stripped(10), stripped(20), stripped(30)}}),
              ElementsAre(1, 1));
}

TEST_F(Places, AreMarkedInTheTextAndTheTestRunnerIsFolded) {
  of({{at("get", 1), at("f", 11), at("testing::Test::Run", 30), at("RUN_ALL_TESTS", 31), at("main", 40),
       at("_start", 1)},
      {at("f", 10)}});
  EXPECT_EQ(incident_text("hang", "why", sides, {"/app"}),
            "clsan: hang: why\n"
            "    #0 get   a.cpp:1\n"
            "  > #1 f     a.cpp:11\n"
            "    2 frames of the test runner\n"
            "    #4 main  a.cpp:40\n"
            "  earlier:\n"
            "    #0 f     a.cpp:10\n");
}

}  // namespace
}  // namespace clsan::report
