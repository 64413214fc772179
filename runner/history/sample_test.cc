#include "runner/history/sample.h"

#include <cmath>

#include "gtest/gtest.h"

namespace proctor {
namespace {

TEST(SampleTest, TimesKeepThreeDigitsAndTheirOrder) {
  uint16_t last = 0;
  for (int step = 0; step < 20000; ++step) {
    const double seconds = 1e-4 * std::pow(1.001, step);
    const uint16_t code = CodeOfSeconds(seconds);
    ASSERT_GE(code, last);
    ASSERT_NEAR(SecondsOfCode(code), seconds, seconds * 0.005 + 5e-7);
    last = code;
  }
  EXPECT_EQ(SecondsOfCode(CodeOfSeconds(0.125)), 0.125);
  EXPECT_EQ(SecondsOfCode(CodeOfSeconds(-1)), 0);
  EXPECT_EQ(SecondsOfCode(CodeOfSeconds(NAN)), 0);
  EXPECT_EQ(SecondsOfCode(CodeOfSeconds(INFINITY)), 1e9);
}

TEST(SampleTest, TheStoredNumberOfEachOutcomeStays) {
  int number = 0;
  for (const Outcome outcome :
       {Outcome::kPassed, Outcome::kFailed, Outcome::kError, Outcome::kNotRun, Outcome::kSkipped,
        Outcome::kPlatformSkip, Outcome::kExpectedFailure, Outcome::kSoftFailure,
        Outcome::kCancelled}) {
    EXPECT_EQ(CaseState::With(outcome).bits, ++number);
  }
}

TEST(SampleTest, AFailureCarriedFromAnEarlierRunIsNoFailedTryOfThisOne) {
  Case rerun{.earlier_attempts = {{.carried_from = "earlier"}}};
  EXPECT_FALSE(CaseState::Of(rerun).has(CaseState::kFailed | CaseState::kReused));
  rerun.earlier_attempts.emplace_back();
  EXPECT_TRUE(CaseState::Of(rerun).has(CaseState::kFailed));
  EXPECT_TRUE(CaseState::Of({.carried_from = "earlier"}).has(CaseState::kReused));
}

}  // namespace
}  // namespace proctor
