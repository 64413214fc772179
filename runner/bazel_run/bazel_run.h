#pragma once

#include <string>
#include <vector>

#include "runner/aggregate/aggregate.h"
#include "runner/select/select.h"
#include "runner/spec/chosen_cases.h"

namespace proctor {

// A run of steps as `proctor test` is given it.
struct BazelRun {
  std::vector<std::string> targets;
  std::vector<std::string> bazel_flags;
  std::string platform;
  std::string run_skipped;
  std::vector<std::string> inherit_env;
  bool fail_fast = false;
  bool explain = false;
  SelectOptions select;
  std::optional<std::string> partition;  // K/N
  bool failed = false;
  std::optional<ChosenCases> cases;

  std::string RunSkippedFlag() const;
};

// Runs `bazel test`, and writes the reports from its event log, also after an interrupt. With
// `select`, runs only the steps that the change affects, and with `partition` only its share.
absl::StatusOr<ExitCode> RunWithBazel(BazelRun request, AggregateOptions options);

}  // namespace proctor
