#pragma once

// Which steps a change can break. When in doubt, all of them.

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

struct SelectOptions {
  std::string changed_files;  // A file that lists them.
  std::string changed_since;  // A git revision.
  // Globs for files that need no step. One with no slash matches in any folder.
  std::vector<std::string> ignore;

  bool requested() const {
    return !changed_files.empty() || !changed_since.empty() || !ignore.empty();
  }
};

struct SelectedStep {
  std::string label;
  std::string why;
};

struct Selection {
  // Both are sorted by label.
  std::vector<SelectedStep> steps;
  std::vector<std::string> left_out;
  // For the user: how many steps, and why if it is all or none.
  std::string summary;
};

// Chooses among the tests that `patterns` name, in the workspace around the working directory.
// `bazel_flags` are those that the tests will run with.
absl::StatusOr<Selection> SelectSteps(const SelectOptions& options,
                                      std::span<const std::string> patterns,
                                      std::span<const std::string> bazel_flags);

}  // namespace proctor
