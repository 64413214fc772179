#pragma once

// A key is a text that changes when something outside Bazel's graph that a step depends on does. An
// action writes it anew on every command, and it is an input of the step.

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace proctor {

// Relative paths start from the execution root.
struct HostKeyJob {
  std::string caller;    // The environment of the Bazel command, as `env -0` prints it.
  std::string platform;  // Its JSON: whole for the shared key, the step's slice for a step's.
  std::string spec;      // Empty for the key that all steps share.
  std::string shared_key;
  std::vector<std::string> inherited;  // The variables that reach a step from the caller.
  std::vector<std::string> test_env;   // NAME=VALUE.
  std::vector<std::string> files;  // The step's files: the path in its runfiles, then the path now.
  std::vector<std::string> platform_files;
  std::string out;
};

// What cannot be keyed gets a key that never comes again, and a line on standard error.
absl::Status WriteHostKey(const HostKeyJob& job);

}  // namespace proctor
