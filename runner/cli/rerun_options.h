#pragma once

#include "runner/base/status.h"
#include "runner/cli/command.h"
#include "runner/spec/chosen_cases.h"

namespace proctor {

// The options of `test` and `run` that run some cases again.
class RerunOptions {
 public:
  void AddTo(Usage& usage) {
    usage.options.insert(
        usage.options.end(),
        {{"--failed", &failed_, "Run what failed or did not run in --out, and update that report"},
         {"--case", &ids_, "The id of a case to run; several run in order, in one process"},
         {"--cases-from", &file_, "A file of such ids, one a line"}});
  }

  // `Run` is a BazelRun or a DirectRun.
  template <typename Run>
  absl::Status ApplyTo(Run& run) const {
    run.failed = failed_;
    ASSIGN_OR_RETURN(run.cases, CasesNamedBy(ids_, file_));
    if (failed_ && run.cases) return Error("--failed chooses the cases itself; drop --case");
    return absl::OkStatus();
  }

 private:
  bool failed_ = false;
  std::vector<std::string> ids_;
  std::optional<std::string> file_;
};

}  // namespace proctor
