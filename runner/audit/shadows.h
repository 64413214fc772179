#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runner/audit/entries.h"

namespace proctor {

struct ShadowRole {
  bool may_be_shadowed = false;
  bool may_shadow = false;
  // The reports have every case that it matches, so they may decide, and not only its text.
  bool is_settled = false;
};

// For each pattern, another that is at least as strong and matches all that it matches, if there
// is one. Of two that are alike, the later one is the shadowed one.
std::vector<std::optional<size_t>> FindShadows(std::span<const MatchedPattern> patterns,
                                               std::span<const ShadowRole> roles);

}  // namespace proctor
