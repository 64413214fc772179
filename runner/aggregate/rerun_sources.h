#pragma once

#include <span>
#include <vector>

#include "runner/aggregate/merge.h"

namespace proctor {

// Reads the sources of this run, and puts in their place what `options.earlier` and they come to.
std::vector<SuiteSource> WithEarlierResults(std::span<const SuiteSource> sources,
                                            const AggregateOptions& options);

}  // namespace proctor
