#pragma once

#include <span>

#include "runner/history/add_results.h"
#include "runner/report/history_notes.h"

namespace proctor {

// Adds a merge's suites to the file, and returns what its reports can say of them. Suites that the
// file has already get the same notes again. `for_page` asks for what only report.html shows.
absl::StatusOr<HistoryNotes> RecordRun(const fs::path& path, std::span<const NewSuite> suites,
                                       const AddSettings& settings, bool for_page);

}  // namespace proctor
