#pragma once

// Runs a script on each platform that it names, and down each path that only a run can choose.

#include <string>
#include <vector>

#include "runner/importer/shell.h"

namespace proctor {

// Stands for each platform that the script does not name.
inline constexpr char kOtherPlatform[] = "~";

struct PlatformRuns {
  // In lower case; empty for none.
  std::string platform;
  // With every test passing. Their calls also say what a failure would lead to.
  std::vector<Trace> traces;
};

// The first is for kOtherPlatform, or for none if the script does not read $PLATFORM.
// `known_platforms` are tried too, if the script may mean them without naming them.
std::vector<PlatformRuns> RunEveryWay(Script& script, const Words& known_platforms,
                                      Remarks& problems);

}  // namespace proctor
