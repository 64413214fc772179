#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/junit/model.h"
#include "runner/record/early_digester.h"
#include "runner/record/find_inputs.h"
#include "runner/record/host_state.h"
#include "runner/step/variables.h"
#include "runner/watch/watcher.h"

namespace proctor {

// Starts the first line of a step's log, which says why Bazel's cache did not answer.
inline constexpr std::string_view kWhyItRuns = "[CACHE] It runs because ";

// Watches a step under `bazel test`, and leaves the record without which its result is not reused.
// It never fails the step, and does nothing for one that has no key.
class StepRecorder {
 public:
  // Takes its own variable out of the step's. `report` is the path of test.xml.
  StepRecorder(Step& step, const fs::path& report);

  // Before the step reads anything, and after the last fork of the runner.
  void Start(const fs::path& scratch, Environment& environment);
  // Once the environment of the step's programs is final.
  void Prepare(Environment& environment, const StepVariables& variables);
  void Finish(const Suite& suite);

 private:
  void NoteSettings();
  void NoteFolders(const fs::path& report, bool is_sandboxed);
  void NoteEnvironment(const Environment& environment);
  std::string WhyItRuns(const fs::path& state) const;
  absl::StatusOr<std::vector<Input>> Inputs();
  void Save(const Suite& suite);

  const Step& step_;
  StepKey key_;
  std::optional<HostState> host_;
  RunRecord run_;
  StepFolders folders_;
  std::string resolved_requirements_;
  int64_t started_ns_ = 0;
  absl::StatusOr<Watcher*> watcher_ = nullptr;
  std::optional<FileDigests> digests_;  // With `host_`.
  std::optional<EarlyDigester> early_digester_;
};

}  // namespace proctor
