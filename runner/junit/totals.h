#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "runner/junit/model.h"

namespace proctor {

inline constexpr std::array<std::string_view, 9> kOutcomeNames = {
    "passed",        "failed",           "error",        "not-run",  "skipped",
    "platform-skip", "expected-failure", "soft-failure", "cancelled"};

constexpr std::string_view NameOf(Outcome outcome) {
  return kOutcomeNames[static_cast<size_t>(outcome)];
}

constexpr std::optional<Outcome> OutcomeNamed(std::string_view name) {
  for (size_t i = 0; i < kOutcomeNames.size(); ++i) {
    if (kOutcomeNames[i] == name) return static_cast<Outcome>(i);
  }
  return std::nullopt;
}

// Whether JUnit counts the outcome as skipped.
constexpr bool IsSkip(Outcome outcome) { return outcome != Outcome::kPassed && !IsRed(outcome); }

struct Totals {
  std::array<size_t, kOutcomeNames.size()> by_outcome{};
  size_t tests = 0;
  size_t flaky = 0;
  size_t passing_alone = 0;  // Among the flaky ones.
  size_t carried = 0;        // Of any outcome.

  void Add(const Case& result) {
    ++by_outcome[static_cast<size_t>(result.outcome)];
    ++tests;
    carried += !result.carried_from.empty();
    if (!result.flaky()) return;
    ++flaky;
    passing_alone += result.passes_alone;
  }
  void Add(const Totals& other) {
    for (size_t i = 0; i < by_outcome.size(); ++i) by_outcome[i] += other.by_outcome[i];
    tests += other.tests;
    flaky += other.flaky;
    passing_alone += other.passing_alone;
    carried += other.carried;
  }

  size_t operator[](Outcome outcome) const { return by_outcome[static_cast<size_t>(outcome)]; }
  // As JUnit counts them: these four add up to `tests`.
  size_t passed() const { return (*this)[Outcome::kPassed]; }
  size_t failures() const { return (*this)[Outcome::kFailed]; }
  size_t errors() const { return (*this)[Outcome::kError] + (*this)[Outcome::kNotRun]; }
  size_t skipped() const { return tests - passed() - red(); }
  size_t red() const { return failures() + errors(); }
};

inline Totals TotalsOf(const Suite& suite) {
  Totals totals;
  for (const Case& result : suite.cases) totals.Add(result);
  return totals;
}

}  // namespace proctor
