#pragma once

#include <span>
#include <string>

#include "runner/junit/model.h"

namespace proctor {

// A line for each benchmark, in columns, for the log.
std::string VerdictTable(std::span<const Case> cases);

// What `proctor benchmark --json` prints.
std::string VerdictsAsJson(const Suite& suite);

}  // namespace proctor
