#pragma once

// What runs before a step's cases. An error's first line is its message; the rest is the output.

#include <span>
#include <string>

#include "runner/process/supervisor.h"
#include "runner/step/variables.h"

namespace proctor {

// Takes over what each script exports, and what it unsets.
absl::Status SourceScripts(std::span<const std::string> lines, const Origin& origin,
                           const fs::path& cwd, StepVariables& variables, Supervisor& supervisor);

// `what` names the command in the error.
absl::Status RunPreparation(const std::string& what, const Launch& launch, Supervisor& supervisor);

}  // namespace proctor
