#pragma once

// What the history adds to an audit: which cases fail by chance, and which have stopped.

#include <map>
#include <string>
#include <vector>

#include "runner/audit/evidence.h"
#include "runner/audit/review.h"

namespace proctor {

// Of one platform.
class FlakyEvidence {
 public:
  // By platform. Runs that name none count as `unnamed`.
  static absl::StatusOr<std::map<std::string, FlakyEvidence>> Read(const std::string& history,
                                                                   const std::string& unnamed);

  // As if a report had every case pass, and the flaky ones fail too.
  const Evidence& cases() const { return cases_; }

  // Makes a flaky case both pass and fail in `reports`, so that no skip goes for one lucky run.
  void AddTo(Evidence& reports) const;

  // Adds the flaky cases that no entry matches, and the `expect: flaky` patterns that can go.
  void AddTo(const Platform& platform, Review& review) const;

 private:
  struct Record {
    uint32_t runs = 0;
    uint32_t failures = 0;
    uint32_t passes_in_a_row = 0;
    bool is_steady = false;
  };

  void FindNeedlessPatterns(const Platform& platform, Review& review) const;
  void FindUnlistedCases(const Platform& platform, Review& review) const;

  Evidence cases_;
  std::vector<Record> records_;  // Beside `cases_.cases`.
};

}  // namespace proctor
