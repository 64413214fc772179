#pragma once

#include <span>
#include <string>

#include "runner/select/changes.h"
#include "runner/select/graph.h"
#include "runner/select/select.h"

namespace proctor {

// A step is affected by the files that it claims, through the graph or its `covers`, ignored or
// not. A file that is neither claimed nor ignored affects all steps.
Selection FindAffectedSteps(const StepGraph& graph, const Changes& changes,
                            std::span<const std::string> ignore);

}  // namespace proctor
