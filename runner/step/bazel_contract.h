#pragma once

#include <string>
#include <vector>

#include "runner/junit/model.h"
#include "runner/step/step.h"

namespace proctor {

// Reads the step from the runfiles, with its settings.
absl::StatusOr<Step> StepFromBazel(Environment environment, std::vector<std::string> arguments);

// From what Bazel gives to a test. The variables that are addressed to the runner are not passed
// on, or GoogleTest would shard a second time.
absl::Status ReadBazelSettings(Environment environment, std::vector<std::string> arguments,
                               Step& step);

void DescribeBazelRepeat(const Step& step, StepFacts& facts);

}  // namespace proctor
