#include "runner/why/diagnosis.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "gtest/gtest.h"

namespace proctor {
namespace {

using enum Diagnosis::Verdict;

constexpr int kRuns = 20;

bool HasAll(const Predecessors& before, const Predecessors& wanted) {
  return std::ranges::includes(before, wanted);
}

TEST(Diagnose, FindsOnePolluterAmongAThousandAnywhereInAtMost25Launches) {
  for (size_t polluter = 0; polluter < 1000; ++polluter) {
    size_t cases_run = 0;
    const Diagnosis found = Diagnose(1000, kRuns, [&](const Predecessors& before) {
      cases_run += before.size();
      return HasAll(before, {polluter});
    });
    ASSERT_EQ(found.verdict, kPolluted);
    ASSERT_EQ(found.shown_after, Predecessors{polluter});
    ASSERT_LE(found.launches, 23);
    ASSERT_LE(cases_run, 2020U);
  }
}

TEST(Diagnose, FindsCasesThatPolluteOnlyTogether) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Predecessors all(2 + random() % 300), polluters;
    std::iota(all.begin(), all.end(), 0);
    std::ranges::sample(all, std::back_inserter(polluters), 2 + round % 3, random);
    const Diagnosis found = Diagnose(
        all.size(), kRuns, [&](const Predecessors& before) { return HasAll(before, polluters); });
    ASSERT_EQ(found.verdict, kPolluted);
    ASSERT_EQ(found.shown_after, polluters);
  }
}

TEST(Diagnose, NamesOneOfTwoPollutersAndNoneThatIsUndone) {
  const Diagnosis found = Diagnose(100, kRuns, [](const Predecessors& before) {
    return HasAll(before, {10}) || HasAll(before, {20}) ||
           (HasAll(before, {70}) && !HasAll(before, {71}));
  });
  EXPECT_EQ(found.verdict, kPolluted);
  EXPECT_EQ(found.shown_after, Predecessors{20});
}

TEST(Diagnose, FindsHowManyCasesThatEachLeakALittleAreEnough) {
  const Diagnosis found =
      Diagnose(100, kRuns, [](const Predecessors& before) { return before.size() >= 30; });
  EXPECT_EQ(found.verdict, kPolluted);
  EXPECT_EQ(found.shown_after.size(), 30U);
  EXPECT_LE(found.launches, 120);
}

TEST(Diagnose, BlamesNoNeighbourForChance) {
  for (const double rate : {0.3, 0.5, 0.7}) {
    std::mt19937 random(2);
    std::bernoulli_distribution fails(rate);
    std::array<int, 4> verdicts{};
    for (int round = 0; round < 2000; ++round) {
      const auto by_chance = [&](const Predecessors&) { return fails(random); };
      ++verdicts[static_cast<int>(Diagnose(100, kRuns, by_chance).verdict)];
    }
    EXPECT_LE(verdicts[static_cast<int>(kPolluted)], 2) << rate;
    EXPECT_GE(verdicts[static_cast<int>(kFlaky)], rate < 0.6 ? 1990 : 1900) << rate;
  }
}

TEST(Diagnose, TellsACaseThatAlwaysFailsFromOneThatNeverDoes) {
  const Diagnosis always = Diagnose(50, kRuns, [](const Predecessors&) { return true; });
  EXPECT_EQ(always.verdict, kFailsAlone);
  EXPECT_TRUE(always.shown_after.empty());
  const Diagnosis never = Diagnose(50, kRuns, [](const Predecessors&) { return false; });
  EXPECT_EQ(never.verdict, kNotReproduced);
  EXPECT_EQ(never.alone.runs, kRuns);
}

TEST(Diagnose, GivesTheSuspectsThatAreLeftWhenItIsStopped) {
  int launches = 0;
  const Diagnosis found =
      Diagnose(64, kRuns, [&](const Predecessors& before) -> absl::StatusOr<bool> {
        if (++launches > 6) return absl::DeadlineExceededError("");
        return HasAll(before, {60});
      });
  EXPECT_TRUE(absl::IsDeadlineExceeded(found.stopped));
  EXPECT_EQ(found.shown_after.size(), 16U);
  EXPECT_TRUE(HasAll(found.shown_after, {60}));
}

}  // namespace
}  // namespace proctor
