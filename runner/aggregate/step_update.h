#pragma once

#include <vector>

#include "runner/junit/model.h"

namespace proctor {

// The suites of one step after `--failed`, from those before it, which are marked as carried, and
// those that it gave. `later` is not empty.
std::vector<Suite> UpdateStep(std::vector<Suite> earlier, std::vector<Suite> later);

}  // namespace proctor
