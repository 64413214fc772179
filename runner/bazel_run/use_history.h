#pragma once

// What `proctor test` takes from --history before it runs. A history that cannot be read gives
// nothing here, and its error comes when the results are added.

#include <string>
#include <vector>

#include "runner/aggregate/aggregate.h"
#include "runner/bazel_run/bazel_run.h"
#include "runner/bazel_run/partition.h"

namespace proctor {

// For AggregateOptions::choice_of_steps.
std::string ChoiceOfSteps(const BazelRun& request);

// Gives the steps the same times as every other part does.
void AddTimesOfSteps(const AggregateOptions& options, int parts, std::vector<WeighedStep>& steps);

// Lets the workspace's steps find their cases' times, until it is destroyed.
class CaseTimesForSteps {
 public:
  CaseTimesForSteps(const fs::path& history, const std::string& platform);
  CaseTimesForSteps(const CaseTimesForSteps&) = delete;
  ~CaseTimesForSteps();

 private:
  fs::path path_;
};

}  // namespace proctor
