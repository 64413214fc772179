#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runner/base/file.h"
#include "runner/junit/model.h"
#include "runner/report/run_summary.h"

namespace proctor {

struct RunIdentity {
  RunFacts facts;
  // Stands for the repository that the commit is of. Empty if a CI service named the commit.
  std::string checkout;
  std::string root;  // Of that repository's working tree.
};

// Of a run that starts now, in the working directory. What cannot be known stays empty.
RunIdentity IdentifyThisRun(const fs::path& reports);

// Of a merge: what its suites agree on. The same suites give the same id, and the latest gives the
// date. If none names a commit, it is the working directory's. Warns if they name several.
RunFacts IdentifyMerge(std::span<const SuiteSummary> suites, std::vector<std::string>& warnings);

}  // namespace proctor
