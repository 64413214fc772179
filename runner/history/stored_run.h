#pragma once

// A run as the history keeps it: one platform's results at one commit, in arrays. A row for each
// result would take a hundred times as long to read.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/history/sample.h"
#include "runner/report/history_notes.h"

namespace proctor {

// Cases and steps are numbered from 0 as they first appear, for all platforms together.
struct StoredCase {
  uint32_t step = 0;
  bool is_group = false;  // It stands for a whole file or step.
  std::string name;
};

struct CaseNames {
  std::vector<std::string> steps;  // The label is empty for other tools' reports.
  std::vector<StoredCase> cases;
};

struct CaseRange {
  uint32_t first = 0;
  uint32_t count = 0;
};

struct StepOfRun {
  // Two runs of a step with the same scope were asked for the same cases. 0 if it left some out.
  uint64_t scope = 0;
  uint32_t step = 0;
  float seconds = 0;  // 0 if it says nothing of how long the step takes.
};

struct StoredRun {
  int64_t id = 0;
  std::string platform;
  std::string commit;
  int64_t time = 0;  // Unix seconds.
  // Two runs with the same scope were asked for the same steps. 0 if that is not known.
  uint64_t scope = 0;
  std::string edits;              // As RunFacts has them.
  std::vector<CaseRange> ranges;  // Ascending.
  std::vector<CaseState> states;  // One for each case of the ranges.
  std::vector<StepOfRun> steps;

  bool SharesCommitWith(const StoredRun& other) const {
    return this == &other || (!commit.empty() && commit == other.commit);
  }
  bool HasSameCodeAs(const StoredRun& other) const {
    return SharesCommitWith(other) && edits == other.edits;
  }
  // Its place among `states`.
  std::optional<size_t> Find(uint32_t number) const;
  PastRun AsPastRun() const;
};

// Calls `use` with each case's number and its place among the states.
template <typename Use>
void ForEachCaseOf(const StoredRun& run, Use use) {
  size_t place = 0;
  for (const CaseRange range : run.ranges) {
    for (uint32_t i = 0; i < range.count; ++i) use(range.first + i, place + i);
    place += range.count;
  }
}

// The parts of a run that are read only when they are needed.
struct RunDetails {
  std::vector<uint16_t> times;               // Beside the states.
  std::vector<uint64_t> digests;             // Of the suites that it was made from.
  std::map<uint32_t, std::string> messages;  // By case: the headline of its failure.
  std::map<uint32_t, PastFigures> benchmarks;
};

}  // namespace proctor
