#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"

namespace proctor {

struct QueriedTarget {
  std::string label;
  bool is_test = false;
  bool is_source = false;
  // Labels, from every branch of a select() and from a rule's own defaults too.
  std::vector<std::string> inputs;
  // Of a test: its rule's name, and the attributes that were asked for and are set.
  std::string kind;
  std::map<std::string, std::vector<std::string>> attributes;
};

struct QuerySettings {
  // Only those that say where repositories come from are passed on.
  std::span<const std::string> bazel_flags;
  // With commas between them.
  std::string attributes = "covers";
  // Empty: the working directory.
  fs::path cwd;
};

// An expression for the tests that `bazel test PATTERNS` runs: a wildcard leaves out manual ones,
// and a pattern that starts with `-` subtracts.
absl::StatusOr<std::string> TestsExpression(std::span<const std::string> patterns);

// Runs `$BAZEL query`, else `bazel query`.
absl::StatusOr<std::vector<QueriedTarget>> Query(const std::string& expression,
                                                 const QuerySettings& settings);

// Reads `--output=streamed_proto`.
absl::StatusOr<std::vector<QueriedTarget>> ParseQueryOutput(std::string_view bytes);

}  // namespace proctor
