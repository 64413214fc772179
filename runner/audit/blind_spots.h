#pragma once

// Where there may be cases that the reports do not have. An entry that could match one there is
// neither dead nor stale, whatever the reports say.

#include <span>
#include <string>
#include <vector>

#include "runner/audit/entries.h"
#include "runner/audit/evidence.h"
#include "runner/base/file.h"
#include "runner/select/survey.h"

namespace proctor {

// What is known of the project, apart from its reports.
struct ProjectShape {
  // From Bazel. Empty without it, and then the test files on disk stand in.
  std::vector<SurveyedStep> steps;
  // The folders that ids may start from.
  std::vector<fs::path> roots;
  // The user says that no step or architecture is missing from the reports.
  bool reports_are_complete = false;
};

// For each pattern, why the reports may lack a case that it matches; else empty.
std::vector<std::string> FindBlindSpots(std::span<const MatchedPattern> patterns,
                                        const Evidence& evidence, const ProjectShape& project);

}  // namespace proctor
