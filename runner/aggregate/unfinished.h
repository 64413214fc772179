#pragma once

#include <string>

#include "runner/aggregate/aggregate.h"

namespace proctor {

inline constexpr char kUnfinishedName[] = "proctor-unfinished.xml";

// Writes a red JUnit file called `name` into `options.out`, which Aggregate removes. If the run
// dies first, what an earlier run left in the folder cannot pass for its results.
absl::Status MarkAsUnfinished(const std::string& name, AggregateOptions& options);

}  // namespace proctor
