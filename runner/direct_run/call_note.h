#pragma once

// What a call of `proctor run` had and its report leaves out: its folder, and the names of its
// variables. It lies in the user's own cache folder. Any value may be a secret, so it holds none.

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/aggregate/recorded_command.h"

namespace proctor {

// Whether a shell, a terminal or GitHub changes it by itself between two commands.
bool IsIncidentalVariable(const std::string& name);

// `assignments` are the values of the call's `--env`.
void SaveCallNote(const std::string& run_id, std::span<const std::string> assignments);

// The variables that the run's call had, and this process with `assignments` lacks.
std::vector<std::string> UnsetVariablesOf(const std::string& run_id,
                                          std::span<const std::string> assignments = {});

// Says which variables of the run's call differ from those of this process with `assignments`, as
// in `FUSED, MODE`. Empty if none does, or there is no note.
std::string DescribeChangedVariables(const std::string& run_id,
                                     std::span<const std::string> assignments = {});

struct RestoredCall {
  RecordedCommand command;
  std::string cwd;  // Empty if it is not known.
};

// Each `--env` value is taken from the variable of its name, or is an error.
absl::StatusOr<RestoredCall> RestoreCall(const Suite& suite);

}  // namespace proctor
