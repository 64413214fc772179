#pragma once

// The JUnit report for the step runner. These do nothing unless $PROCTOR_TOOL_REPORT names a file.

#include <string>
#include <vector>

#include "runner/numerics/verdicts.h"

namespace proctor {

// One case for each verdict, with the id `<label>::<path>`.
absl::Status ReportVerdictsToStep(const std::string& label, const std::vector<Verdict>& verdicts);

// One error case, for a result that could not be had.
absl::Status ReportErrorToStep(const std::string& label, const std::string& path,
                               const std::string& message, const std::string& output);

}  // namespace proctor
