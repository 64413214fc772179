#pragma once

// The one result model: frameworks fill it, and every renderer reads it.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"

namespace proctor {

enum class Outcome : uint8_t {
  kPassed,
  kFailed,           // <failure>
  kError,            // <error>: a crash, a hang, a broken fixture, a step that cannot start
  kNotRun,           // <error type="not-run">: it should have run
  kSkipped,          // <skipped>: by the case itself, or by a gate
  kPlatformSkip,     // <skipped type="platform-skip">
  kExpectedFailure,  // <skipped type="expected-failure">
  kSoftFailure,      // <skipped type="soft-failure">
  kCancelled,        // <skipped type="cancelled">: left out after another case failed
};

// Whether the outcome fails the run.
constexpr bool IsRed(Outcome outcome) {
  return outcome == Outcome::kFailed || outcome == Outcome::kError || outcome == Outcome::kNotRun;
}

// Names and values, in the order in which they were recorded. A name may repeat.
using Properties = std::vector<std::pair<std::string, std::string>>;

// Why a case did not pass. Any bytes may stand here; writers make them valid.
struct Detail {
  std::string type;  // Left empty where the outcome has a type of its own.
  std::string message;
  std::string text;
  bool operator==(const Detail&) const = default;
};

// A try that failed and was followed by another.
struct Attempt {
  Outcome outcome = Outcome::kFailed;
  Detail detail;
  std::string output;
  std::string carried_from;  // The run that made it, if that is an earlier one.
  bool operator==(const Attempt&) const = default;
};

// The platform entry that matched a case.
struct SkipRecord {
  std::string pattern;
  std::string reason;
  std::string issue;
  std::string until;
  // What the case did when it was run in spite of the skip.
  std::optional<Outcome> trial;
  bool operator==(const SkipRecord&) const = default;
};

struct Case {
  // What skips and filters match: `tests/test_ops.py::test_gemm[fp8]`, `GemmTest.Fp8`, a file, or
  // the step's label for the step as a whole. Empty in other tools' reports.
  std::string id;
  std::string classname;
  std::string name;
  double seconds = 0;
  Outcome outcome = Outcome::kPassed;
  Detail detail;
  std::string output;
  std::string error_output;
  std::vector<Attempt> earlier_attempts;
  // Set for kPlatformSkip and kExpectedFailure.
  std::optional<SkipRecord> skip;
  Properties properties;
  // It failed after its neighbours, and passed in a new process with no case before it. The
  // failure is in `earlier_attempts`.
  bool passes_alone = false;
  // What it raised, as `Type: message`, even if that was expected. No report has it.
  std::string exception;
  // The run that gave this result, if a later one kept it and did not run the case again.
  std::string carried_from;

  bool flaky() const { return outcome == Outcome::kPassed && !earlier_attempts.empty(); }
  bool operator==(const Case&) const = default;
};

// A case that exists and has no result, recorded so that an audit does not take it to be gone.
struct AbsentCase {
  enum class Why : uint8_t {
    kDeselected,  // By the framework's settings or hooks. Only those that a skip matches.
    kNotSkipped,  // Under --only-skipped.
    kIgnored,     // A file or folder of cases that the framework was told not to collect.
  };
  Why why = Why::kDeselected;
  std::string id;
  std::string alias;  // The framework's own id, where that differs.
  bool operator==(const AbsentCase&) const = default;
};

// One process that ran cases of a step. Times are in seconds since `Suite::started`.
struct ProcessFacts {
  int worker = 0;
  double started = 0;
  double imported = 0;  // When it began to collect.
  double collected = 0;
  double ended = 0;
  double busy_seconds = 0;      // In cases.
  std::vector<uint32_t> cases;  // Positions in `Suite::cases`, in the order in which it ran them.
  bool operator==(const ProcessFacts&) const = default;
};

// What the step runner knows of a suite. Written as properties; empty values are left out.
struct StepFacts {
  std::string label;
  std::string platform;
  std::string category;
  std::string framework;
  std::vector<std::string> devices;  // The ids that it leased.
  std::string device_model;
  double wait_seconds = 0;  // For its lease, before `Suite::started`.
  int shard_index = 0;
  int shard_count = 0;
  // A filter, a cancellation or a failure to collect left cases out, so an absence proves nothing.
  bool partial = false;
  // `repeat` runs the step again. For one case, add `repeat_filter` joined to its id as one word.
  // `repeat_tail` ends the command in both uses.
  std::string repeat;
  std::string repeat_filter;
  std::string repeat_tail;
  std::vector<std::string> warnings;
  std::string arch;  // Of its devices, as the `archs` of a skip are held against.
  // Under --only-skipped no skip could touch it, so it did not start. It is `partial` too.
  bool had_no_skips = false;
  std::vector<AbsentCase> absent;
  std::vector<ProcessFacts> processes;
  std::string hash_seed;  // Its PYTHONHASHSEED.
  bool operator==(const StepFacts&) const = default;
};

// The command that gave a suite. Bazel caches a step's own report, so that has none of this.
struct RunFacts {
  std::string id;
  std::string commit;
  std::string date;  // When it started, as in 2026-01-31T12:00:00Z.
  std::string job;   // Stands for the CI job.
  std::string call;  // Stands for a call of `proctor run`. A later one with the same replaces it.
  // Stands for the changes that were not committed when it started. Empty if there were none.
  std::string edits;
  bool operator==(const RunFacts&) const = default;
};

struct Suite {
  std::string name;
  std::optional<absl::Time> started;
  double seconds = 0;
  std::string hostname;
  StepFacts step;
  RunFacts run;
  Properties properties;  // Those not in `step` or `run`.
  std::vector<Case> cases;
  std::string output;
  std::string error_output;
  bool operator==(const Suite&) const = default;
};

}  // namespace proctor
