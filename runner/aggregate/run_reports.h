#pragma once

#include <string>

#include "runner/aggregate/aggregate.h"
#include "runner/aggregate/output_folder.h"
#include "runner/aggregate/run_identity.h"
#include "runner/aggregate/saved_calls.h"

namespace proctor {

// One call of `proctor run`.
struct Call {
  std::string key;  // A later call with the same replaces it.
  std::string label;
  std::string platform;
};

// The reports of `proctor test` or `proctor run`, from its start to its end. In between, the folder
// reports the run as an error, so that a killed run leaves no earlier green. A folder that the user
// named also keeps the other calls of the same job, which may run at the same time.
class RunReports {
 public:
  // `call` is empty for `proctor test`.
  static absl::StatusOr<RunReports> Begin(AggregateOptions options, Call call = {});

  // To fill with results, and give to Finish.
  const AggregateOptions& options() const { return options_; }
  // What the call's files in `logs` are named after.
  const std::string& log_name() const { return log_name_; }

  // The exit code and the terminal's summary are of this run alone.
  absl::StatusOr<ExitCode> Finish(AggregateOptions results);
  // Returns `result`. If that is an error and Finish was not called, the reports give it first.
  absl::StatusOr<ExitCode> Conclude(absl::StatusOr<ExitCode> result);

 private:
  RunReports(AggregateOptions options, Call call);

  absl::Status ReportNoResult(const std::string& message);
  absl::StatusOr<ExitCode> Write(AggregateOptions results);
  absl::Status KeepResultsOfTest(SavedCalls& calls, const OutputFolder& out) const;
  absl::Status KeepOtherCalls(SavedCalls& calls) const;
  absl::Status SaveCall(SavedCalls& calls, OutputFolder& out, AggregateOptions& results);

  AggregateOptions options_;
  Call call_;
  RunIdentity run_;
  std::string log_name_;
  bool finished_ = false;
};

}  // namespace proctor
