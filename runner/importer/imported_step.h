#pragma once

// One test of one trace, as a step: its command, and what must happen before it.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runner/importer/step_command.h"
#include "runner/importer/trace.h"

namespace proctor {

// A condition of the trace that the step must meet too.
struct Gate {
  int fragment;
  // Otherwise the script fails, and so must the step.
  bool is_required = false;
};

struct ImportedStep {
  std::string rule;
  std::string name;
  // As the runner expands them.
  StepAttributes attributes;
  // Bash for the step's `source` and `setup`, after any in `attributes`.
  std::string sourced_shell;
  std::string setup_shell;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the compiler's own `< 0` for a pointer.
  friend auto operator<=>(const ImportedStep&, const ImportedStep&) = default;
};

// The fragments and those that they need. It has kNoFragment if no step can run them.
std::set<int> WithWhatTheyNeed(const Trace& trace, std::set<int> fragments);

// Nothing if the step would need what it cannot compute. Adds the fragments that it runs to `used`.
std::optional<ImportedStep> ImportStep(const Trace& trace, const TestCall& call,
                                       const std::vector<Gate>& gates, Symbols& symbols,
                                       std::set<int>& used);

// Text with marks, as a word of a step.
std::string StepWord(const std::string& text, const Symbols& symbols);

}  // namespace proctor
