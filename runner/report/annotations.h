#pragma once

#include <string>

#include "runner/report/digest.h"

namespace proctor {

// GitHub workflow commands: an error for each of the largest causes, a warning for a soft one.
std::string RenderAnnotations(const Digest& digest);

}  // namespace proctor
