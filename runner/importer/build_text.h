#pragma once

// Writes steps for a BUILD file, with what they share said once.

#include <set>
#include <string>
#include <vector>

#include "runner/importer/imported_step.h"

namespace proctor {

// `old_text` is what the file has already, whose names are left alone.
std::string StepsForBuildFile(std::vector<ImportedStep> steps, Symbols& symbols,
                              const std::string& old_text);

}  // namespace proctor
