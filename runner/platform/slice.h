#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/platform/platform.h"

namespace proctor {

// What is known, before a step runs, of the ids that it may have.
struct PossibleIds {
  enum class Kind {
    kNone,        // A command with no cases of its own, but for any in `paths`.
    kOwnProgram,  // The same, unless its program turns out to be a GoogleTest binary.
    kReported,    // A command's cases, seen only after they ran.
    kGoogleTest,
    kPaths,  // At or below `paths`.
    kAny,
  };
  std::string label;
  Kind kind = Kind::kAny;
  std::vector<std::string> paths;
};

// Whether the pattern may match the step, or one of its cases.
bool CouldTouch(const std::string& pattern, const PossibleIds& step);

// The part of the platform that can touch the step. It is an input of the step, so an edit
// elsewhere leaves the step cached. Fails on a skip that the step cannot enforce.
absl::StatusOr<Platform> SliceFor(Platform platform, const PossibleIds& step);

// The error for such a skip.
absl::Status CannotEnforce(const Platform& platform, const std::string& pattern,
                           const std::string& label);

}  // namespace proctor
