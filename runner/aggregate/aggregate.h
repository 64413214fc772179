#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/aggregate/output_folder.h"
#include "runner/base/exit_code.h"
#include "runner/base/file.h"
#include "runner/bep/event_log.h"
#include "runner/junit/model.h"
#include "runner/junit/part_record.h"

namespace proctor {

struct EarlierReport;

struct AggregateOptions {
  // JUnit files, folders of them, or event logs. `NAME=PATH` gives a path's cases a platform.
  std::vector<fs::path> inputs;
  // For a step in several, the last that ran it wins.
  std::vector<fs::path> event_logs;
  // Logs that have been read already. They count as earlier than those.
  std::vector<EventLog> read_logs;
  fs::path out;
  // Of junit, html, markdown and json; an item may list several with commas. Empty: all.
  std::vector<std::string> formats;
  bool split = false;
  fs::path baseline;
  fs::path history;
  // Stands for how the steps were chosen. One that an earlier run with the same choice had, and
  // this one lacks, has vanished. Empty for a run that is not meant to have others than its own.
  std::string choice_of_steps;
  std::vector<Suite> extra_suites;
  // For steps that wrote no report, and reports that name no platform.
  std::string platform;
  // After a failure, steps that Bazel stopped or never started are kCancelled, not kNotRun.
  bool fail_fast = false;
  // Labels that change selection left out. With these, a run of nothing is green.
  std::vector<std::string> left_out;
  // Prints `[SKIP] Platform MetaX: Ignoring <id>` for each file or step that was skipped whole.
  bool echo_platform_skips = false;
  // Set for one job of a partitioned run. Any other merge checks that it has all the parts.
  std::optional<PartRecord> part;
  // Labels that the other jobs run: they have not vanished from the baseline.
  std::vector<std::string> in_other_parts;
  // Rewrites the command that repeats a step of an event log.
  std::function<void(StepFacts&)> describe_repeat;
  // For `--failed`: the report that these results update.
  std::shared_ptr<const EarlierReport> earlier;
  // The user chose `out`, so the calls of one job add up there.
  bool out_is_named = false;

  // RunReports sets the rest.
  RunFacts run;
  std::optional<absl::StatusOr<std::vector<Suite>>> baseline_suites;
  // Saved calls that stand around these results in the files, and do not decide the exit code.
  std::vector<fs::path> calls_before;
  std::vector<fs::path> calls_after;
  bool keeps_logs = false;
  // The results stand for a run that has none yet. Nothing is printed.
  bool is_provisional = false;
  std::vector<std::string> warnings;

  bool has_other_calls() const { return !calls_before.empty() || !calls_after.empty(); }
};

// Writes the reports and prints the summary.
absl::StatusOr<ExitCode> Aggregate(const AggregateOptions& options);

// What Aggregate would refuse in `formats` and `baseline`: worth knowing before hours of tests.
absl::Status CheckAggregateOptions(const AggregateOptions& options);

// Renames other tools' files that have the names of the reports to be written.
absl::Status MakeRoomForReports(const AggregateOptions& options, OutputFolder& out);

}  // namespace proctor
