#pragma once

#include <span>
#include <string>
#include <vector>

#include "runner/audit/evidence.h"
#include "runner/platform/skip.h"

namespace proctor {

// One pattern of a platform, and the cases that it matches.
struct MatchedPattern {
  const Skip* skip;
  const SkipPattern* pattern;
  CaseSet cases;
};

// Every pattern of `skips`, in the order written. `archs` is not looked at.
std::vector<MatchedPattern> MatchPatterns(std::span<const Skip> skips, const Evidence& evidence);

// Copies of the chosen patterns, each as an entry of its own whose line is its index in `patterns`.
// With those, the platform's own matcher and slicer can work on a part of the list.
std::vector<Skip> NumberedEntries(std::span<const MatchedPattern> patterns,
                                  std::span<const size_t> chosen);

}  // namespace proctor
