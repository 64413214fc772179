#include "runner/spec/framework.h"

#include <algorithm>
#include <vector>

#include "runner/base/status.h"

namespace proctor {

std::span<const Framework> AllFrameworks() {
  using enum Framework::Ids;
  // The Python side exits with 0 when only cases failed.
  static const std::vector<Framework> kFrameworks = {
      {.name = "pytest",
       .ids = kPython,
       .lists_cases = true,
       .can_skip_a_case = true,
       .is_dealt_to_workers = true,
       .program = R"(py\.?test(-3)?)",
       .python_module = "pytest",
       .options_with_a_value = "-[kmnpoWcr]|--(timeout|maxfail|tb|deselect)",
       .filter_variable = "PYTEST_ADDOPTS",
       .filter_pattern =
           R"((^|\s)['"]?(-[lqsvx]*[km]|--(deselect|lf|last-failed|sw|stepwise|splits|num-shards)))",
       .code_for_no_case = 5,
       .prints_failures_last = true},
      {.name = "unittest",
       .ids = kPython,
       .lists_cases = true,
       .can_skip_a_case = true,
       .is_dealt_to_workers = true,
       .python_module = "unittest",
       // -s, -p and -t make it discover files, so their values do name tests.
       .options_with_a_value = "-k|--durations",
       .code_for_no_case = 5},
      {.name = "gtest",
       .ids = kDotted,
       .lists_cases = true,
       .can_skip_a_case = true,
       .is_dealt_to_workers = true,
       .filter_variable = "GTEST_FILTER",
       .filter_pattern = ".",
       .code_for_failures = 1},
      {.name = "ctest",
       .ids = kNamed,
       .lists_cases = true,
       .can_skip_a_case = true,
       .program = "ctest3?",
       .other_modes = R"( (-([DFNh]|S[PR]?)|--(build-and-test|dashboard|help\S*|list-presets|)"
                      R"(print-labels|script\S*|show-only|version))[ =]|)"
                      R"( (-T|--test-action)[ =][^tT])",
       .code_for_failures = 8,
       .runs_each_case_alone = true},
      // An adopted target, whose main file starts pytest, unittest or neither.
      {.name = "py_test",
       .ids = kPython,
       .lists_cases = true,
       .can_skip_a_case = true,
       .is_internal = true,
       .code_for_failures = 1,
       .code_for_no_case = 5,
       .prints_failures_last = true},
      {.name = "command", .ids = kReported},
      // One of our own commands, which writes its cases to $PROCTOR_TOOL_REPORT.
      {.name = "tool", .ids = kBelowLabel, .can_skip_a_case = true, .is_internal = true},
      // The same, and it has its devices or else the host to itself.
      {.name = "benchmark", .ids = kBelowLabel, .can_skip_a_case = true, .is_internal = true},
  };
  return kFrameworks;
}

absl::StatusOr<const Framework*> ParseFramework(std::string_view name) {
  std::string known;
  for (const Framework& framework : AllFrameworks()) {
    if (framework.name == Lower(name)) return &framework;
    if (!framework.is_internal) Append(known, known.empty() ? "" : ", ", framework.name);
  }
  return Error("unknown framework \"", name, "\"; write one of ", known);
}

const Framework* FrameworkNamed(std::string_view name) {
  const std::span<const Framework> all = AllFrameworks();
  const auto found = std::ranges::find(all, name, &Framework::name);
  return found == all.end() ? FrameworkNamed("command") : &*found;
}

}  // namespace proctor
