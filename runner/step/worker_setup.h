#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/device/grant.h"
#include "runner/framework/adapter.h"
#include "runner/process/memory_file.h"
#include "runner/step/step.h"
#include "runner/step/worker_dispatcher.h"

namespace proctor {

// The most workers that `workers` asks for, or an error with its remedy.
absl::StatusOr<int> ParseWorkers(const std::string& workers);

// Decides how many workers a step may have, and what each of them has for itself.
class WorkerSetup {
 public:
  // Sets `invocation.workers` for a framework that runs cases side by side itself.
  static absl::StatusOr<WorkerSetup> Create(const Step& step, const Grant& grant,
                                            Invocation& invocation);

  const WorkerSettings& settings() const { return settings_; }
  // For a step that cannot have several, since `why`. An error if it asked for a number.
  absl::StatusOr<WorkerSetup> WithOneWorker(const std::string& why) const;
  // Makes `invocation` that of one worker.
  absl::Status Specialise(int worker, Invocation& invocation);

 private:
  WorkerSettings settings_;
  bool has_workers_ = false;
  std::vector<Environment> masks_;  // One for each device, if the workers are spread.
  std::optional<TempFolder> temporary_;
  std::optional<MemoryFile> reports_;  // Those of pytest, for its last worker.
  std::vector<UniqueFd> port_claims_;
};

}  // namespace proctor
