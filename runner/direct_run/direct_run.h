#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/aggregate/aggregate.h"
#include "runner/spec/chosen_cases.h"
#include "runner/spec/step_spec.h"

namespace proctor {

// A step as `proctor run` is given it.
struct DirectRun {
  StepSpec spec;
  std::vector<std::string> words;
  std::string framework;
  std::string launcher;
  std::vector<std::string> env;  // NAME=VALUE
  std::string platform;
  std::vector<std::string> platform_files;
  std::string filter;
  bool fail_fast = false;
  double timeout = 0;
  bool failed = false;
  std::optional<ChosenCases> cases;
};

// Runs it in the working directory, and writes the reports.
absl::StatusOr<ExitCode> RunDirectly(DirectRun call, AggregateOptions options);

}  // namespace proctor
