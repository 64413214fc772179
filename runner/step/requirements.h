#pragma once

#include "runner/framework/adapter.h"
#include "runner/step/variables.h"

namespace proctor {

// Names the file that lists what pip resolved. It is an input of the step.
inline constexpr char kResolvedRequirements[] = "PROCTOR_REQUIREMENTS";

// Installs the step's `requirements` unless an earlier step has, and puts them on its paths.
// Returns a folder that must come first on PYTHONPATH, if they have .pth files; else it is empty.
absl::StatusOr<fs::path> AddRequirements(const Step& step, const StepVariables& variables,
                                         Supervisor& supervisor, Invocation& invocation);

}  // namespace proctor
