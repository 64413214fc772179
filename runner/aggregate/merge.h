#pragma once

#include <functional>
#include <span>

#include "runner/aggregate/junit_output.h"
#include "runner/aggregate/part_ledger.h"
#include "runner/aggregate/progress.h"
#include "runner/aggregate/step_results.h"
#include "runner/report/case_table.h"
#include "runner/report/digest.h"

namespace proctor {

// A file, a step or anything else that has suites. Sources are read on several threads.
struct SuiteSource {
  std::string file;  // If it is one.
  std::function<void(const SuiteSink&)> read;
};

// Null where the output is not wanted.
struct MergeTargets {
  DigestBuilder* digest;
  JunitOutput* junit;
  CaseTable* table;
  PartLedger* parts;
};

// Gives each suite to the targets, in the order of the sources, and holds only a few at a time.
absl::Status MergeSources(std::span<const SuiteSource> sources, const MergeTargets& targets,
                          Progress& progress);

// After the last source. Writes the record of `own`, if this run is a part; else writes the records
// that `targets.parts` took, and gives what is wrong with them to all the targets, with an
// error for each platform that has no case.
absl::Status FinishMerge(const MergeTargets& targets, const std::optional<PartRecord>& own);

}  // namespace proctor
