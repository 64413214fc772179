#pragma once

// `proctor run --failed`.

#include <span>
#include <string>
#include <vector>

#include "runner/aggregate/aggregate.h"
#include "runner/aggregate/carry_over.h"
#include "runner/aggregate/run_reports.h"

namespace proctor {

// Names the call that is meant, where its variables may have changed since.
inline constexpr char kRerunOfVariable[] = "PROCTOR_RERUN_OF";

// Finds the earlier call that `call` repeats in the report of `options.out`, gives `call` its key,
// and sets `options.earlier`. `now` has the command that repeats `call`, whose `--env` values are
// `assignments`.
absl::Status ContinueEarlierCall(const StepFacts& now, bool is_named,
                                 std::span<const std::string> assignments, Call& call,
                                 AggregateOptions& options);

// With no command: makes each call of the report again that has something to run. `arguments` are
// those of this process.
absl::StatusOr<ExitCode> RerunFailedCalls(const AggregateOptions& reports,
                                          std::span<const std::string> arguments);

}  // namespace proctor
