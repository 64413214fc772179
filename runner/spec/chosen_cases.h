#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

// The message of a chosen case that its step lacks.
inline constexpr char kNoSuchCase[] =
    "the step has no such case; give its whole id, as the reports do";

// The only cases that a step is to run.
struct ChosenCases {
  std::vector<std::string> ids;
  // For `--failed`: how many of the step's other cases count towards `min_passed`. Without it the
  // cases run in order, in one process, once each.
  std::optional<int> carried_passes;
};

// By label. An empty label stands for any step.
using CasesByStep = std::map<std::string, ChosenCases>;

// Takes them to a step under Bazel. It holds JSON, or the absolute path of a file of that.
inline constexpr char kChosenCasesVariable[] = "PROCTOR_CHOSEN_CASES";

std::string ChosenCasesAsJson(const CasesByStep& steps);

// None if the step is to run whole, as it also does where it cannot see the file.
absl::StatusOr<std::optional<ChosenCases>> ReadChosenCases(const std::string& variable,
                                                           const std::string& label);

// What `--case` and `--cases-from` name, each once. None if neither is given.
absl::StatusOr<std::optional<ChosenCases>> CasesNamedBy(std::vector<std::string> ids,
                                                        const std::optional<std::string>& file);

}  // namespace proctor
