#pragma once

#include "runner/framework/adapter.h"
#include "runner/step/variables.h"

namespace proctor {

// Expands the step's command, once its environment is complete. Unpacks what a Python step needs.
absl::StatusOr<Invocation> BuildInvocation(const Step& step, const fs::path& scratch,
                                           StepVariables& variables, Supervisor& supervisor);

// BuildInvocation leaves this to the caller if the step has a `setup`, which may make the folder.
absl::Status CheckCwd(const Invocation& invocation);

}  // namespace proctor
