#pragma once

#include "absl/status/status.h"
#include "runner/host_key/key_lines.h"
#include "runner/step/variables.h"

namespace proctor {

// What a step's attributes name outside the workspace: tests, inputs, wheels, programs and scripts.
absl::Status AddNamedFiles(const StepSpec& spec, StepVariables& variables, KeyLines& key);

}  // namespace proctor
