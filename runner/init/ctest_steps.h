#pragma once

#include <string>
#include <vector>

#include "runner/init/additions.h"

namespace proctor {

// The CMake builds at or below `folder` that have CTest tests. None lies in another.
std::vector<std::string> FindCtestBuilds(const Project& project, const std::string& folder);

// Adds a step for each to the root's BUILD file, since a build's own folder comes and goes. A file
// that has a `ctest_test` already is taken to be as the user wants it.
void AddCtestSteps(const Project& project, const std::vector<std::string>& builds,
                   Additions& additions);

}  // namespace proctor
