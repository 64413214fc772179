#pragma once

#include <map>
#include <span>
#include <string>

#include "runner/step/expectations.h"

namespace proctor {

// By id, for the benchmarks that the step's skips and filter leave in. `ids` are all that it has.
std::map<std::string, double> TolerancesInStep(const Step& step, Expectations& expectations,
                                               std::span<const std::string> ids, double usual);

}  // namespace proctor
