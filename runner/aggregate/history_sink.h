#pragma once

#include <vector>

#include "runner/aggregate/aggregate.h"
#include "runner/aggregate/merge.h"
#include "runner/aggregate/sink.h"
#include "runner/history/new_results.h"

namespace proctor {

// Adds a merge to the file of --history, and gives its summaries what the file says of it.
class HistorySink : public Sink {
 public:
  absl::Status Add(MergedSuite& merged) override;
  absl::Status EndOfSuites(std::vector<std::string>&) override { return absl::OkStatus(); }

  // Call it before any sink finishes. An error is also left among the warnings.
  absl::Status Record(const AggregateOptions& options, bool for_page, MergeSummaries& summaries);

 private:
  std::vector<NewSuite> suites_;
  uint32_t suite_count_ = 0;
};

}  // namespace proctor
