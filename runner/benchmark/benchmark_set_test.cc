#include "runner/benchmark/benchmark_set.h"

#include <gtest/gtest.h>

namespace proctor {
namespace {

BenchmarkSet SetWithTwoPercent() {
  return {"//:speed", [](std::span<const std::string> ids) {
            std::map<std::string, double> tolerances;
            for (const std::string& id : ids) tolerances[id] = 0.02;
            return tolerances;
          }};
}

TEST(BenchmarkSet, KnowsWhenItHasHadRoundsEnoughToPassButNotToFail) {
  std::vector<Figure> reference;
  for (char name = 'a'; name < 'a' + 20; ++name) reference.push_back({{name}, 1});
  std::vector<Figure> candidate = reference;
  candidate[1].value = 2;
  BenchmarkSet set = SetWithTwoPercent();
  while (set.DecidedNothing() || set.rounds() == 0) set.AddRound(reference, candidate);
  EXPECT_EQ(set.CountOf(SpeedVerdict::kWithinTolerance), 19);
  while (set.CountOf(SpeedVerdict::kSlower) == 0) {
    EXPECT_EQ(set.SlowerWithTooFewRounds(), "b");
    set.AddRound(reference, candidate);
  }
  EXPECT_EQ(set.SlowerWithTooFewRounds(), "");
}

TEST(BenchmarkSet, TakesASkipForAnErrorOnlyIfTheCandidateAloneHasIt) {
  const auto skipped = [](const char* name) {
    return Figure{.name = name, .state = Figure::State::kSkipped, .reason = "no fp8"};
  };
  BenchmarkSet set = SetWithTwoPercent();
  set.AddRound(std::vector{skipped("both"), skipped("old"), Figure{"new", 1}, Figure{"late", 1}},
               std::vector{skipped("both"), Figure{"old", 1}, skipped("new"), Figure{"late", 1}});
  set.AddRound({}, std::vector{Figure{"late", 1}});
  std::vector<std::pair<Outcome, std::string>> found;
  for (const Case& result : set.Cases()) found.emplace_back(result.outcome, result.detail.message);
  EXPECT_EQ(found, (decltype(found){{Outcome::kSkipped, "the candidate skipped it: no fp8"},
                                    {Outcome::kSkipped, "the reference skipped it: no fp8"},
                                    {Outcome::kError, "the candidate skipped it: no fp8"},
                                    {Outcome::kError,
                                     "it is missing from the reference's results, in round 2"}}));
}

}  // namespace
}  // namespace proctor
