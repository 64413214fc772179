#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

struct QueriedTarget {
  std::string label;
  bool is_test = false;
  bool is_source = false;
  // Labels, from every branch of a select() and from a rule's own defaults too.
  std::vector<std::string> inputs;
  std::vector<std::string> covers;
};

// An expression for the tests that `bazel test PATTERNS` runs: a wildcard leaves out manual ones,
// and a pattern that starts with `-` subtracts.
absl::StatusOr<std::string> TestsExpression(std::span<const std::string> patterns);

// Runs `$BAZEL query`, else `bazel query`, with those of `bazel_flags` that say where repositories
// come from.
absl::StatusOr<std::vector<QueriedTarget>> Query(const std::string& expression,
                                                 std::span<const std::string> bazel_flags);

// Reads `--output=streamed_proto`.
absl::StatusOr<std::vector<QueriedTarget>> ParseQueryOutput(std::string_view bytes);

}  // namespace proctor
