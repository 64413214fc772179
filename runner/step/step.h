#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "runner/base/file.h"
#include "runner/platform/platform.h"
#include "runner/process/environment.h"
#include "runner/spec/step_spec.h"

namespace proctor {

// What the caller, Bazel or `proctor run`, decides about one run of a step.
struct RunSettings {
  Environment caller;
  fs::path workspace;
  fs::path source_root;     // The real workspace, if `workspace` holds only links into it.
  fs::path scratch_parent;  // Empty: the system's.
  fs::path out;
  std::string log_copy;
  fs::path progress_file;              // For `proctor test`, if that is running.
  std::vector<std::string> arguments;  // They follow the flags, and are not expanded.
  std::string filter;
  // If set, the ids of the only cases to run, in this order where the framework allows it.
  std::optional<std::vector<std::string>> only_cases;
  std::optional<int> carried_passes;  // See ChosenCases.
  int shard_index = 0;
  int shard_count = 0;
  bool fail_fast = false;
  bool interactive = false;
  bool debugging = false;                             // A person may keep a case waiting.
  absl::Time deadline = absl::InfiniteFuture();       // A wait for a lease puts it off,
  absl::Time last_deadline = absl::InfiniteFuture();  // though never past this.
};

struct Step {
  StepSpec spec;
  Platform platform;  // Its slice.
  RunSettings settings;
  // The `env` and `flags` of all its overrides, whose other keys RunStep puts into `spec`.
  Override overrides;
};

}  // namespace proctor
