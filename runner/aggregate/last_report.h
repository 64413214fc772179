#pragma once

#include <vector>

#include "runner/base/file.h"
#include "runner/junit/model.h"

namespace proctor {

// The suite of the errors that `--failed` itself adds to a report.
inline constexpr char kRerunSuiteName[] = "proctor-rerun";

// Where reports go if --out does not say.
fs::path UsualReportFolder();

// The suites of the report in `out`, without that one. Fails if there is none, or it is damaged.
absl::StatusOr<std::vector<Suite>> ReadLastReport(const fs::path& out);

}  // namespace proctor
