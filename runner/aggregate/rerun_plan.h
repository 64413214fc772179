#pragma once

// What `--failed` runs of a step.

#include <optional>
#include <span>

#include "runner/junit/model.h"
#include "runner/spec/chosen_cases.h"

namespace proctor {

// Whether it ran and did not pass, soft or not.
constexpr bool IsFailedTry(Outcome outcome) {
  return outcome == Outcome::kFailed || outcome == Outcome::kError ||
         outcome == Outcome::kSoftFailure;
}

constexpr bool NeedsRerun(Outcome outcome) {
  return IsFailedTry(outcome) || outcome == Outcome::kNotRun || outcome == Outcome::kCancelled;
}

bool NeedsRerun(const Suite& suite);

enum class Scope {
  kCase,
  kFile,  // A Python file that could not be collected.
  kStep,  // Only a run of the whole step can show it again.
};
Scope ScopeOf(const Case& result, const StepFacts& step);

// `shards` are the suites of one step. None if it has to run whole.
std::optional<ChosenCases> CasesToRerun(std::span<const Suite* const> shards);

// A line for the terminal.
std::string DescribeRerun(size_t cases, size_t whole_steps);

}  // namespace proctor
