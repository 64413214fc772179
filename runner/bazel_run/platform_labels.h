#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "runner/platform/platform.h"

namespace proctor {

// Only a step obeys a platform. So this refuses a label in one that names no step, and a skip that
// takes in another kind of test among `targets`. It asks Bazel only if the platform has labels.
// With `adopts_tests`, every test is a step.
absl::Status CheckPlatformLabels(const Platform& platform, std::span<const std::string> targets,
                                 std::span<const std::string> bazel_flags, bool adopts_tests);

}  // namespace proctor
