#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/exit_code.h"
#include "runner/select/survey.h"

namespace proctor {

struct AuditOptions {
  std::vector<std::string> reports;
  std::string history;
  // Platform files, or folders of them.
  std::vector<std::string> platform_files;
  // Audit this platform alone. Reports that name no platform are taken as its.
  std::string platform;
  // Names of kinds of finding, `all` or `none`; an item may list several with commas. Empty: the
  // kinds that are about an entry.
  std::vector<std::string> fail_on;
  // The reports hold every step, on every platform and architecture that is ever run.
  bool complete = false;
  bool fix = false;
  WorkspaceSurvey workspace;  // Empty without Bazel.
};

// Prints the findings; after a fix, also those that are left, which decide the exit code.
absl::StatusOr<ExitCode> Audit(const AuditOptions& options, std::ostream& out);

// Prints a skip list for the reports' platform.
absl::StatusOr<ExitCode> Suggest(const AuditOptions& options, std::ostream& out);

}  // namespace proctor
