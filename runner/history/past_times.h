#pragma once

// How long cases and steps take, for those who divide work.

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"

namespace proctor {

// What $PROCTOR_CASE_TIMES names: a line `SECONDS<TAB>STEP<TAB>CASE` for each case of the step, or
// of all steps if `label` is empty. A platform with no run gets the times of the last one added.
absl::StatusOr<std::string> ReadCaseTimes(const fs::path& history, const std::string& platform,
                                          const std::string& label = "");

struct StepDivision {
  std::string platform;
  std::string commit;
  int parts = 0;
  std::vector<std::string> labels;  // Sorted.
};

// The seconds of each step, or 0 where none are known. The first part of a division leaves its
// answer in the file, so that the others get the same though results are added meanwhile.
absl::StatusOr<std::vector<float>> AgreeOnStepSeconds(const fs::path& history,
                                                      const StepDivision& division);

}  // namespace proctor
