#pragma once

#include "absl/status/statusor.h"
#include "runner/base/exit_code.h"
#include "runner/base/file.h"
#include "runner/why/reported_case.h"

namespace proctor {

struct WhyRequest {
  CaseQuery query;
  fs::path out;
  double budget_seconds = 1800;
  int runs = 20;
  bool json = false;
};

// Runs a case of the report again until it can say why it failed, and prints that. Progress goes to
// standard error.
absl::StatusOr<ExitCode> ExplainFailure(const WhyRequest& request);

}  // namespace proctor
