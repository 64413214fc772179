#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runner/history/history_file.h"
#include "runner/history/new_results.h"

namespace proctor {

struct AddSettings {
  // Of suites that name no commit.
  std::string commit;
  std::string edits;
  // Stands for the choice of steps. If it is empty, no step has vanished for being absent.
  std::string scope;
  std::vector<std::string> steps_elsewhere;  // Left out by change selection, or in other parts.
};

// Where the history has a suite of the merge, be it since now or since earlier.
struct PlacedSuite {
  uint32_t index = 0;  // Among the merge's suites.
  int64_t run = 0;     // An id.
  std::vector<uint32_t> cases;
};

struct PlatformResults {
  std::vector<StoredRun> runs;  // All of the platform's, the oldest first.
  std::vector<PlacedSuite> suites;
};

struct AddedResults {
  CaseNames names;
  std::vector<PlatformResults> platforms;
};

// Adds what the file lacks, as one run for each platform, commit and set of edits, or as several if
// a step comes again. The caller commits.
absl::StatusOr<AddedResults> AddResults(HistoryFile& file, std::span<const NewSuite> suites,
                                        const AddSettings& settings);

}  // namespace proctor
