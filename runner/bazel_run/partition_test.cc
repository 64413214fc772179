#include "runner/bazel_run/partition.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "gtest/gtest.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

TEST(PartitionTest, EachStepIsInOnePartAndPartsAreEvenWhateverTheOrder) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const int count = 1 + static_cast<int>(random() % 9);
    std::vector<WeighedStep> steps(random() % 40);
    std::map<std::string, int> weights;
    for (WeighedStep& step : steps) {
      step = {Cat("//qa:", weights.size()), static_cast<int>(random() % 4)};
      weights[step.label] = step.weight;
    }
    std::multiset<std::string> dealt;
    std::set<std::string> plans;
    // A row for each weight, and the last for all.
    std::vector<std::vector<int>> sizes(5, std::vector<int>(count));
    for (int number = 1; number <= count; ++number) {
      std::ranges::shuffle(steps, random);
      const StepsOfPart share = ChooseStepsOfPart(steps, number, count);
      ASSERT_EQ(share.steps.size() + share.others.size(), steps.size());
      plans.insert(share.plan);
      for (const std::string& label : share.steps) {
        dealt.insert(label);
        ++sizes[weights[label]][number - 1];
        ++sizes.back()[number - 1];
      }
    }
    EXPECT_EQ(plans.size(), 1);
    for (const WeighedStep& step : steps) EXPECT_EQ(dealt.count(step.label), 1);
    for (const auto& row : sizes) EXPECT_LE(std::ranges::max(row) - std::ranges::min(row), 1);
  }
}

TEST(PartitionTest, ThePlanTellsOtherStepsAndAnotherDeal) {
  const std::string plan = ChooseStepsOfPart({{"//:a"}, {"//:b"}}, 1, 2).plan;
  const auto filtered = [](const std::vector<std::string>& flags) {
    return ChooseStepsOfPart({{"//:a"}, {"//:b"}}, 1, 2, CaseFiltersIn(flags)).plan;
  };
  EXPECT_EQ(plan, filtered({"--jobs", "2"}));
  EXPECT_NE(plan, filtered({"--test_arg=-kb"}));
  EXPECT_NE(filtered({"--test_filter", "a"}), filtered({"--test_filter", "b"}));
  EXPECT_EQ(filtered({"--test_filter", "a"}), filtered({"--test_filter=a"}));
  EXPECT_NE(plan, ChooseStepsOfPart({{"//:a"}, {"//:c"}}, 1, 2).plan);
  EXPECT_NE(plan, ChooseStepsOfPart({{"//:a"}, {"//:b", 1}}, 1, 2).plan);
}

TEST(PartitionTest, ReadsOnlyAPartThatExists) {
  EXPECT_EQ(*ParsePartition(" 08/010\n"), (PartRecord{.number = 8, .count = 10}));
  for (const char* text : {"", "/", "2", "0/2", "3/2", "-1/2", "1/2/3", "1/1001", "1/9999999999"}) {
    EXPECT_FALSE(ParsePartition(text).ok()) << text;
  }
}

TEST(PartitionTest, TimedPartsDifferByNoMoreThanAStepAndShareAPlanOnlyIfTheyAgree) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<WeighedStep> steps;
    for (int i = 0; i < 20; ++i) steps.push_back({Cat(i), 0, 1.0F + random() % 100});
    std::vector<WeighedStep> other = steps;
    other[0].seconds += random() % 10;
    std::ranges::shuffle(other, random);
    std::vector<float> totals;
    std::multiset<std::string> dealt;
    bool agree = true;
    for (int number = 1; number <= 3; ++number) {
      const std::vector<std::string> own = ChooseStepsOfPart(steps, number, 3).steps;
      agree &= std::ranges::is_permutation(own, ChooseStepsOfPart(other, number, 3).steps);
      dealt.insert(own.begin(), own.end());
      totals.push_back(0);
      for (const std::string& label : own) totals.back() += steps[std::stoi(label)].seconds;
    }
    EXPECT_EQ(dealt.size(), 20U);
    EXPECT_EQ(std::set(dealt.begin(), dealt.end()).size(), 20U);
    EXPECT_LE(std::ranges::max(totals) - std::ranges::min(totals), 100);
    EXPECT_EQ(ChooseStepsOfPart(steps, 1, 3).plan == ChooseStepsOfPart(other, 2, 3).plan, agree);
  }
}

}  // namespace
}  // namespace proctor
