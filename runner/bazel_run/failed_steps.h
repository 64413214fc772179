#pragma once

// `proctor test --failed`, and how chosen cases reach a step.

#include <string>
#include <vector>

#include "runner/aggregate/aggregate.h"
#include "runner/bazel_run/bazel_run.h"
#include "runner/bazel_run/step_list.h"
#include "runner/spec/chosen_cases.h"

namespace proctor {

// Sets `options.earlier` from the report in `options.out`. Where `request` names no platform, no
// flags for Bazel or no variables, it gets those of that report.
absl::Status ContinueEarlierRun(BazelRun& request, AggregateOptions& options);

struct FailedSteps {
  std::vector<std::string> labels;
  CasesByStep cases;  // Of those that need not run whole.
};

// Of the `listed` steps, those that have something to run or are not in the report. With no list,
// those of the report. Takes the earlier errors of no step that would recur out of `results`.
absl::StatusOr<FailedSteps> ChooseFailedSteps(const BazelRun& request,
                                              const std::optional<StepList>& listed,

                                              AggregateOptions& results);

// Adds flags for Bazel. They may name a file that lasts as long as the result.
absl::StatusOr<std::optional<TempFolder>> PassChosenCases(const CasesByStep& cases,
                                                          std::vector<std::string>& bazel_test);

}  // namespace proctor
