#pragma once

#include <string>
#include <vector>

#include "runner/base/file.h"
#include "runner/bep/event_log.h"
#include "runner/device/history.h"

namespace proctor {

// Chooses a run's parallelism and order. Each takes a short Bazel command, which is left out when
// the last run of the same targets shows that there is nothing to gain. What fails here is passed
// over: it fails again in the run itself, where it is shown.
class RunPlanner {
 public:
  RunPlanner(std::vector<std::string> bazel_test, std::vector<std::string> targets,
             const fs::path& scratch);

  // Flags for Bazel. None if there is no pool, or the user has set the parallelism.
  std::vector<std::string> SizeToPool() const;

  // Patterns for the same steps. Bazel starts them roughly in the order named.
  std::vector<std::string> LongestFirst() const;

  void Remember(const EventLog& log) const;

 private:
  std::string KeyOf(const std::string& subject) const;
  std::string KeyOfRun(const std::string& figure) const;

  std::vector<std::string> bazel_test_;
  std::vector<std::string> targets_;
  std::string workspace_;
  History history_;
};

}  // namespace proctor
