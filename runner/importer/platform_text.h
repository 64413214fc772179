#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "runner/importer/plan.h"

namespace proctor {

// A platform's file with the plan's entries added. Every line of `text` stays. `folder` is the
// package of the steps.
absl::StatusOr<std::string> WithPlatformPlan(std::string text, const PlatformPlan& plan,
                                             const std::string& script, const std::string& folder);

}  // namespace proctor
