#pragma once

// All that a script becomes.

#include <map>
#include <string>
#include <vector>

#include "runner/importer/imported_step.h"
#include "runner/importer/shell.h"

namespace proctor {

struct StepOverride {
  Words env;  // NAME=VALUE
  Words flags;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the compiler's own `< 0` for a pointer.
  friend auto operator<=>(const StepOverride&, const StepOverride&) = default;
};

// Steps go by their names.
struct PlatformPlan {
  Words skips;
  std::map<StepOverride, Words> overrides;
  Words source;
};

struct ImportPlan {
  std::vector<ImportedStep> steps;
  std::map<std::string, PlatformPlan> platforms;
  Remarks problems;
  Remarks notes;
};

// No step gets one of `taken_names`.
ImportPlan PlanImport(Script& script, const Words& known_platforms,
                      std::set<std::string> taken_names);

}  // namespace proctor
