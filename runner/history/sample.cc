#include "runner/history/sample.h"

#include <algorithm>
#include <cmath>

#include "runner/report/benchmarks.h"

namespace proctor {
namespace {

// A code is the power of ten times this, plus the digits.
constexpr int kTimeDigitsEnd = 1000;
constexpr double kLongestStoredSeconds = 1e9;

// What the test itself did, whatever the platform expected of it.
std::optional<Outcome> OwnOutcome(const Case& result) {
  // Else a job that was cancelled and run again would make a case flaky.
  if (result.detail.type == "interrupted") return std::nullopt;
  if (result.outcome == Outcome::kPlatformSkip)
    return result.skip ? result.skip->trial : std::nullopt;
  if (result.outcome == Outcome::kExpectedFailure && result.skip) return Outcome::kFailed;
  return result.outcome == Outcome::kSoftFailure ? Outcome::kFailed : result.outcome;
}

}  // namespace

const Attempt* FirstFailedTry(const Case& result) {
  for (const Attempt& attempt : result.earlier_attempts) {
    if (attempt.carried_from.empty()) return &attempt;
  }
  return nullptr;
}

CaseState CaseState::Of(const Case& result) {
  const std::optional<Outcome> own = OwnOutcome(result);
  uint8_t flags = result.carried_from.empty() ? 0 : kReused;
  if (own == Outcome::kFailed || own == Outcome::kError) flags |= kFailed;
  if (own == Outcome::kPassed)
    flags |= FirstFailedTry(result) == nullptr ? kPassed : kPassed | kFailed;
  if (result.outcome == Outcome::kSkipped && result.detail.type == proctor::kUndecided) {
    return {static_cast<uint8_t>(kUndecided | flags)};
  }
  return With(result.outcome, flags);
}

uint16_t CodeOfSeconds(double seconds) {
  const int64_t micros =
      std::llround(seconds > 0 ? std::min(seconds, kLongestStoredSeconds) * 1e6 : 0);
  int power = 0;
  for (int64_t unit = 1;; unit *= 10, ++power) {
    const int64_t digits = (micros + unit / 2) / unit;
    if (digits < kTimeDigitsEnd) return power * kTimeDigitsEnd + digits;
  }
}

double SecondsOfCode(uint16_t code) {
  double micros = code % kTimeDigitsEnd;
  for (int power = code / kTimeDigitsEnd; power > 0; --power) micros *= 10;
  return micros / 1e6;
}

}  // namespace proctor
