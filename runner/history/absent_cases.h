#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runner/history/stored_run.h"

namespace proctor {

// What a run lacks, though an earlier run that was asked for the same had it.
struct AbsentCases {
  // Each has vanished, is resolved, or lies in a file or step that the run skipped whole.
  std::vector<std::pair<uint32_t, CaseState>> cases;
  std::vector<StepOfRun> steps;  // Those that have vanished whole.
  // That of other tools' reports, if they lack cases that a run of the same code had.
  std::optional<uint32_t> filtered_step;
};

// `elsewhere` says of each step whether the run is excused from having it.
AbsentCases FindAbsentCases(const StoredRun& run, std::span<const StoredRun> earlier,
                            const CaseNames& names, const std::vector<bool>& elsewhere);

}  // namespace proctor
