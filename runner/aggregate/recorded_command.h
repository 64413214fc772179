#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/junit/model.h"

namespace proctor {

// How a step was run, from the command that its report gives to repeat it.
struct RecordedCommand {
  bool uses_bazel = false;
  std::vector<std::string> options;  // Of `proctor run` or `proctor test`.
  std::vector<std::string> words;    // After `--`: the step's command, or flags for Bazel.
};

// Fails if the report has no such command.
absl::StatusOr<RecordedCommand> RecordedCommandOf(const StepFacts& step);

// Removes the options of these names. Those that end in `=` take a value.
void EraseOptions(std::vector<std::string>& options, std::initializer_list<std::string_view> names);

}  // namespace proctor
