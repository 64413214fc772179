#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runner/history/history_file.h"

namespace proctor {

struct RecentResult {
  uint32_t run = 0;  // An index.
  uint16_t time = 0;
  CaseState state;
};

// The last results of many cases, with their times.
class RecentResults {
 public:
  // Enough to tell that a case got slower.
  static constexpr size_t kUsualDepth = 30;

  // Up to `depth` results for each of `wanted`, which holds no case twice.
  static absl::StatusOr<RecentResults> Read(HistoryFile& file, std::span<const StoredRun> runs,
                                            std::span<const uint32_t> wanted, size_t depth);

  // The oldest first. `number` must be one that was wanted.
  std::span<const RecentResult> Of(uint32_t number) const;

 private:
  struct Slot {
    uint32_t first = 0;  // It fills from `end` towards `start`.
    uint32_t start = 0;
    uint32_t end = 0;
  };

  std::vector<Slot> slots_;
  std::vector<RecentResult> results_;
};

// Set if its latest passes take clearly longer than its first.
std::optional<Slowdown> SlowdownIn(std::span<const RecentResult> results);

// The median of the results in which it ran.
std::optional<double> UsualSecondsIn(std::span<const RecentResult> results);

}  // namespace proctor
