#pragma once

#include "absl/status/statusor.h"
#include "runner/step/step.h"
#include "runner/step/variables.h"

namespace proctor {

// The framework that runs the step. It differs from the spec's where only the step's files can
// tell: a unittest file has gained a case that needs pytest, or a command is ctest or a GoogleTest
// binary and the platform has entries for such cases.
absl::StatusOr<const Framework*> ResolveFramework(const Step& step, StepVariables& variables);

bool IsGtestBinary(const std::string& path);

}  // namespace proctor
