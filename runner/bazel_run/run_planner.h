#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "runner/base/file.h"
#include "runner/bazel_run/ask_bazel.h"
#include "runner/bep/event_log.h"
#include "runner/device/history.h"
#include "runner/platform/platform.h"
#include "runner/process/spawn.h"

namespace proctor {

// Sandboxes may write only to /dev/shm and to folders that exist and are named.
void AddWritableFolders(const Environment& caller, std::vector<std::string>& flags);

// Chooses a run's parallelism and order. Each takes a short Bazel command, which is left out when
// the last run of the same targets shows that there is nothing to gain. What Bazel fails at here is
// passed over: it fails again in the run itself, where it is shown.
class RunPlanner {
 public:
  RunPlanner(std::vector<std::string> bazel_test, std::vector<std::string> targets,
             const fs::path& scratch);

  // Adds the flags for the parallelism that suits the pool, unless the user has set it, and for the
  // time that steps may wait. Fails if the platform's labels cannot be obeyed.
  absl::Status Prepare(Launch& bazel_test);
  // Checks the labels, if Prepare trusted an earlier check and `log` shows that a test has changed.
  absl::Status Confirm(const EventLog& log);

  // Patterns for the same steps. Bazel starts them roughly in the order named.
  std::vector<std::string> LongestFirst() const;

  void Remember(const EventLog& log) const;

 private:
  struct Settings {
    BazelAnswer answer;
    Platform platform;
  };
  // A check of the platform's labels that passed. With no platform, it has no files.
  struct Check {
    std::vector<std::string> sources;
    std::string compiled;
    std::string outcome;  // Set if it is an earlier run's: a digest of `compiled` and of the tests.
  };

  // Nothing if the platform does not build.
  absl::StatusOr<std::optional<Settings>> AskAndCheck();
  void AddTimeToWait(const std::string& test_timeout, Launch& bazel_test) const;
  std::string KeyOfRun(const std::string& figure) const;

  std::vector<std::string> bazel_test_;
  std::vector<std::string> targets_;
  std::string workspace_;
  std::string run_;  // All that tells this run from another.
  History history_;
  fs::path check_file_;  // While it holds, there is no need to ask Bazel again.
  std::optional<Check> check_;
};

}  // namespace proctor
