#pragma once

#include <string>
#include <vector>

#include "runner/aggregate/output_folder.h"
#include "runner/bep/event_log.h"

namespace proctor {

// Where an attempt's log goes: `logs/qa/sanity.log`, `logs/qa/sanity.shard_2.attempt_1.log`.
std::string LogNameOf(const LoggedStep& step, const LoggedAttempt& attempt);

// Copies each attempt's log there, and its undeclared outputs, unzipped, to a folder beside it
// that ends in `.outputs`. Returns a warning for each file that could not be copied.
std::vector<std::string> CollectLogs(const LoggedStep& step, OutputFolder& out);

}  // namespace proctor
