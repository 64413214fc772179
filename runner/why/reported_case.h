#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/junit/model.h"

namespace proctor {

struct CaseQuery {
  std::string name;  // An id, or a part of just one.
  std::string step;
  std::string platform;
};

// The case that `proctor why` is asked about.
struct ReportedCase {
  Suite suite;  // Without its cases.
  Case result;
  // The ids of those that its process ran before it.
  std::vector<std::string> predecessors;
  // Other steps or platforms on which it failed too.
  std::vector<std::string> also_in;
};

// Of several that match, one that failed comes first.
absl::StatusOr<ReportedCase> FindReportedCase(const std::vector<Suite>& report,
                                              const CaseQuery& query);

}  // namespace proctor
