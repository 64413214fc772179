#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/audit/review.h"

namespace proctor {

struct ReviewedPlatform {
  const Platform* platform;
  Review review;
};

struct FixOutcome {
  size_t removed = 0;
  size_t narrowed = 0;
  std::vector<std::string> files;
  // The places of patterns that were left, since those who share them need different things.
  std::vector<std::string> shared;
};

// Makes the edits of `platforms`, which must be all that use those files; with `only`, just those
// that this platform asks for. Works out every file before it writes one, and replaces each whole.
absl::StatusOr<FixOutcome> FixSkips(std::span<const ReviewedPlatform> platforms,
                                    const std::string& only);

}  // namespace proctor
