#pragma once

// What the runner has to know of a framework outside its adapter.

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace proctor {

struct Framework {
  enum class Ids {
    kReported,    // Whatever the step's own JUnit files have.
    kBelowLabel,  // `//qa:step::name`
    kPython,      // `path/file.py::Class::name[parameters]`
    kDotted,      // `Suite.Case`
    kNamed,       // Any text.
  };

  std::string name;
  Ids ids;
  // It has an adapter, which lists the cases and runs any chosen ones. So the runner can restart,
  // retry and shard it.
  bool lists_cases = false;
  bool can_skip_a_case = false;
  // Each of the step's `workers` starts it. Else it is told their number, and runs them itself.
  bool is_dealt_to_workers = false;
  bool is_internal = false;  // For our own rules alone.

  // How `proctor run` knows it: RE2 for its program's name, and its name after `python -m`.
  std::string program;
  std::string python_module;
  // RE2 for words, joined by spaces, with which the program does more or less than to run tests.
  std::string other_modes;
  // RE2 for the options whose value is the next word, and is no test.
  std::string options_with_a_value;
  // A variable that chooses cases if its value has a match of the pattern.
  std::string filter_variable;
  std::string filter_pattern;

  // The exit codes that mean only that cases failed, and only that none ran; else 0.
  int code_for_failures = 0;
  int code_for_no_case = 0;
  bool prints_failures_last = false;  // So a crash takes them along.
  // Each case is a process, which the framework itself starts and times.
  bool runs_each_case_alone = false;

  bool is_python() const { return ids == Ids::kPython; }
};

std::span<const Framework> AllFrameworks();

// Any letter case.
absl::StatusOr<const Framework*> ParseFramework(std::string_view name);
// A name that is not known, as in another tool's report, gives `command`.
const Framework* FrameworkNamed(std::string_view name);

}  // namespace proctor
