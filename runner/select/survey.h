#pragma once

// What a workspace's steps run, and what they leave untested.

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"

namespace proctor {

struct SurveyedStep {
  std::string label;
  // pytest, unittest, gtest, command, or tool for our other rules.
  std::string framework;
  // Of a Python step: the files and folders that its case ids begin with. Empty if not known.
  std::vector<std::string> files;
};

struct WorkspaceSurvey {
  // Manual ones too, but no test of other rules.
  std::vector<SurveyedStep> steps;
  // Files named like tests that no test runs.
  std::vector<std::string> unclaimed_test_files;
  // A step's label, and an entry of its `covers` that matches nothing.
  std::vector<std::pair<std::string, std::string>> idle_covers;
  // Those that .bazelrc names, from the root.
  std::vector<std::string> platform_files;
};

// Takes one query.
absl::StatusOr<WorkspaceSurvey> SurveyWorkspace(const fs::path& root);

}  // namespace proctor
