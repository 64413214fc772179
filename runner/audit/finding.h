#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

enum class FindingKind {
  kStale,
  kTooWide,
  kDead,
  kShadowed,
  kExpired,
  kSkippedEverywhere,
  kUnrunFile,
  kIdleCovers,
  kFlaky,
};

// As --fail-on takes them.
inline constexpr std::array<std::string_view, 9> kFindingNames = {
    "stale",      "too-wide",    "dead", "shadowed", "expired", "skipped-everywhere",
    "unrun-file", "idle-covers", "flaky"};

struct Finding {
  FindingKind kind;
  // A file and line, a file, or a label.
  std::string place;
  std::string text;
  // Shown indented below it.
  std::vector<std::string> lines;
};

}  // namespace proctor
