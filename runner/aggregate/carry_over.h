#pragma once

// How the results of `--failed` and those of the report before it become one report.

#include <optional>
#include <vector>

#include "runner/junit/model.h"

namespace proctor {

// The report that `--failed` updates.
struct EarlierReport {
  std::vector<Suite> own;     // What this command replaces.
  std::vector<Suite> others;  // Of other calls in the folder, which stay as they are.
};

// Has each result that does not yet say which run it is from name the suite's run.
void MarkAsCarried(Suite& suite);

// Gives each case once: its later result with the earlier failure as an attempt, or else its
// earlier result. A failure stands unless the case ran again or the platform now excuses it. If
// the code is not that of a result that is kept, the last suite is an error that says so.
std::vector<Suite> CarryOver(const EarlierReport& earlier, std::vector<Suite> later,
                             const RunFacts& now);

// A suite that names no platform, as for a step that was not built, can be of any.
bool MayBeOfOnePlatform(const std::string& one, const std::string& other);

}  // namespace proctor
