#pragma once

#include <set>
#include <span>
#include <string_view>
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

// The steps in which the pattern is the id of a case, and so matches that case alone.
class ExactUses {
 public:
  ExactUses(std::string_view pattern, const Evidence& evidence);

  bool empty() const { return steps_.empty(); }
  // Also if the pattern is the case's alias.
  void Notice(const Observation& one);
  // Whether the pattern leaves out a case that it would match otherwise.
  bool Spare(const Observation& one) const;

 private:
  std::string_view pattern_;
  const Evidence& evidence_;
  std::set<uint32_t> steps_;
};

// Every pattern of `skips`, in the order written. `archs` is not looked at.
std::vector<MatchedPattern> MatchPatterns(std::span<const Skip> skips, const Evidence& evidence);

// Copies of the chosen patterns, each as an entry of its own whose line is its index in `patterns`.
// With those, the platform's own matcher can work on a part of the list.
std::vector<Skip> NumberedEntries(std::span<const MatchedPattern> patterns,
                                  std::span<const size_t> chosen);

}  // namespace proctor
