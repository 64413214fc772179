#pragma once

// Facts about some of a suite's cases, written as properties that name the cases by position:
// which process ran them, and which run they were carried over from.

#include "runner/junit/model.h"

namespace proctor {

void AddPositionProperties(const Suite& suite, Properties& properties);

// Call it once the suite has its cases. Other properties, and positions of no case, are ignored.
void ApplyPositionProperties(const Properties& properties, Suite& suite);

bool IsPositionProperty(std::string_view name);

}  // namespace proctor
