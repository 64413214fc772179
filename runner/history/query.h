#pragma once

// Reads what the history knows of its cases, for `proctor history` and the audit.

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"
#include "runner/history/tally.h"

namespace proctor {

struct HistoryQuery {
  fs::path file;
  // A case's id. Else a part of ids or of steps' labels, in which * and ? are wild.
  std::string pattern;
  std::string platform;  // Empty: all.
  Trials trials = Trials::kIgnore;
};

struct PastResult {
  uint32_t run = 0;
  CaseState state;
  double seconds = 0;
  std::string message;
};

// Runs are indexes into PlatformHistory::runs.
struct CaseHistory {
  uint32_t number = 0;
  CaseTally tally;
  std::optional<double> seconds;
  std::optional<Slowdown> slowdown;
  std::vector<BenchmarkPoint> benchmark;
  std::vector<PastResult> past;  // Only if all the cases that match have one id.

  bool is_failing() const { return tally.streak > 0 && tally.is_present(); }
};

struct PlatformHistory {
  std::string platform;
  std::vector<PastRun> runs;
  std::vector<CaseHistory> cases;
};

struct HistoryAnswer {
  CaseNames names;
  std::vector<PlatformHistory> platforms;  // By name.

  const std::string& IdOf(const CaseHistory& one) const { return names.cases[one.number].name; }
  const std::string& StepOf(const CaseHistory& one) const {
    return names.steps[names.cases[one.number].step];
  }
};

absl::StatusOr<HistoryAnswer> QueryHistory(const HistoryQuery& query);

}  // namespace proctor
