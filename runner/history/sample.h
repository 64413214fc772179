#pragma once

// What is stored of one case in one run. The file format fixes every number here.

#include <cstdint>
#include <optional>

#include "runner/junit/model.h"

namespace proctor {

// The low four bits are one more than the Outcome, or one of the next three. Zero is no result.
struct CaseState {
  static constexpr uint8_t kOutcomeBits = 0x0F;
  static constexpr uint8_t kVanished = 0x0F;
  // It stood for a file or a step that did not run, and is no longer needed.
  static constexpr uint8_t kResolved = 0x0E;
  // A benchmark that was too noisy to judge. It did run, so it is no loss of coverage.
  static constexpr uint8_t kUndecided = 0x0D;
  // Some try did so. Under a platform's skip, that was its trial.
  static constexpr uint8_t kPassed = 0x10;
  static constexpr uint8_t kFailed = 0x20;
  // Cached or carried over: it says how the case stands, and is no new sample.
  static constexpr uint8_t kReused = 0x40;
  // Never stored: it failed here, and passed in some run of the same commit and edits.
  static constexpr uint8_t kPassedAtThisCommit = 0x80;

  static constexpr CaseState With(Outcome outcome, uint8_t flags = 0) {
    return {static_cast<uint8_t>((static_cast<uint8_t>(outcome) + 1) | flags)};
  }
  static CaseState Of(const Case& result);

  constexpr bool has(uint8_t flags) const { return (bits & flags) != 0; }
  constexpr bool is(Outcome outcome) const { return (bits & kOutcomeBits) == With(outcome).bits; }
  constexpr bool vanished() const { return (bits & kOutcomeBits) == kVanished; }
  constexpr bool resolved() const { return (bits & kOutcomeBits) == kResolved; }
  constexpr bool undecided() const { return (bits & kOutcomeBits) == kUndecided; }
  constexpr bool gone() const { return vanished() || resolved(); }
  // Other than on trial.
  constexpr bool ran() const { return has(kPassed | kFailed) && !is(Outcome::kPlatformSkip); }
  constexpr bool skipped() const {
    return !ran() &&
           (is(Outcome::kSkipped) || is(Outcome::kPlatformSkip) || is(Outcome::kExpectedFailure));
  }
  constexpr std::optional<Outcome> outcome() const {
    if (undecided()) return Outcome::kSkipped;
    const int number = (bits & kOutcomeBits) - 1;
    if (number < 0 || number > static_cast<int>(Outcome::kCancelled)) return std::nullopt;
    return static_cast<Outcome>(number);
  }

  uint8_t bits = 0;
};

// The first try that failed in this run and was followed by another, if there is one.
const Attempt* FirstFailedTry(const Case& result);

// A time to three significant digits, from a microsecond up. A longer time has a higher code.
uint16_t CodeOfSeconds(double seconds);
double SecondsOfCode(uint16_t code);

}  // namespace proctor
