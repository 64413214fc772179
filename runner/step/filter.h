#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runner/framework/events.h"
#include "runner/step/step.h"

namespace proctor {

// Which cases the filter and the shard leave to this run. Depends on their ids alone, so that
// shards which are cached one by one still cover each case once.
std::vector<bool> ChooseCases(const Step& step, std::span<const CaseName> cases);

// For a result that stands for a whole file, which one shard must report.
bool ShardOwns(const RunSettings& settings, std::string_view id);

bool FilterTouches(const Step& step, std::string_view id);

}  // namespace proctor
