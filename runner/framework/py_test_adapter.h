#pragma once

#include "runner/framework/events.h"

namespace proctor {

// The suite has this property if its py_test started no framework that we know, and so ran whole.
inline const Property kRanWhole = {"adopted_as", "program"};

}  // namespace proctor
