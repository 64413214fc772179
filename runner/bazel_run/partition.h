#pragma once

// Divides steps among CI jobs that never talk to each other.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/junit/part_record.h"

namespace proctor {

// Reads `K/N` into `number` and `count`.
absl::StatusOr<PartRecord> ParsePartition(std::string_view text);

struct WeighedStep {
  std::string label;
  int weight = 0;     // Higher for a longer timeout.
  float seconds = 0;  // By the history. 0 if it is not known.
};

struct StepsOfPart {
  std::vector<std::string> steps;
  std::vector<std::string> others;
  std::string plan;  // The same for all parts of the same steps and `filters`.
};

// Deals the steps like cards, the heaviest first, so that parts differ by at most one step in all
// and of each weight. If any has a time, the parts get equal times instead. The order given does
// not matter.
StepsOfPart ChooseStepsOfPart(std::vector<WeighedStep> steps, int number, int count,
                              std::string_view filters = "");

// The flags that change which cases of a step run, as one text.
std::string CaseFiltersIn(std::span<const std::string> bazel_flags);

}  // namespace proctor
