#pragma once

#include "runner/framework/adapter.h"
#include "runner/step/variables.h"

namespace proctor {

// Applies `interpreter`, `imports` and `wheels`; and for pytest and unittest, completes the command
// with the files to run and with the module that streams the events.
absl::Status AddPython(const Step& step, const StepVariables& variables, Supervisor& supervisor,
                       Invocation& invocation);

}  // namespace proctor
