#pragma once

#include <string>

#include "runner/report/digest.h"

namespace proctor {

// Under GitHub Actions, prints annotations and adds `markdown` to the job's page.
void TellGitHub(const Digest& digest, const std::string& markdown);

}  // namespace proctor
