#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/spec/framework.h"

namespace proctor {

// A step as its rule describes it, with no variable expanded. docs/rules.md explains the
// attributes.
struct StepSpec {
  using Words = std::vector<std::string>;

  std::string label;
  std::string build_file;
  std::string package;
  const Framework* framework = FrameworkNamed("command");
  std::string category;
  // Each label in a $(rootpath ...), to its path from the workspace's root.
  std::map<std::string, std::string> rootpaths;

  // For a Python step, the words that start the framework; empty means `interpreter -m ...`.
  Words command;
  Words flags;
  Words args;  // Bazel passes them itself; they are here as they may name tests.
  Words launcher;
  std::string cwd;
  std::string sanitizer;
  bool takes_tolerances = false;  // Its command has --atol and --rtol, which a platform may set.

  std::vector<std::pair<std::string, std::string>> env;
  Words unset_env;
  Words source;
  Words setup;
  Words host_inputs;

  std::string devices;
  Words archs;
  std::string device_memory;
  bool exclusive = false;
  Words locks;
  // The `timeout` as written, if Bazel is told `eternal`; see test_timeouts.h.
  std::string run_timeout;
  bool has_default_timeouts = false;

  int min_passed = 0;
  bool allow_empty = false;
  double case_timeout = 0;
  int retries = 0;
  bool isolate = false;
  std::string workers;  // A number or `auto`; empty means 1.
  bool spread_workers = false;
  bool soft = false;
  std::string expect_error;
  Words expect_error_archs;
  // "also" or "only": run what the platform skips.
  std::string run_skipped;

  bool is_one_of_many = false;  // A macro made it for one of several files.
  bool pytest_when_needed = false;
  std::string script;  // For `proctor run`: the file that starts unittest itself.
  Words srcs;          // From the workspace's root.
  Words paths;
  std::string root;
  std::string interpreter;
  Words imports;
  Words wheels;
  Words requirements;
  Words preload;

  std::string build_dir;

  Words junit;
  std::string skip_pattern;
};

absl::StatusOr<StepSpec> ReadStepSpec(const std::string& path);

}  // namespace proctor
