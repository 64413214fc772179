#pragma once

// What one platform's runs come to, for each case. Labels and lists are all read from this.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runner/history/stored_run.h"

namespace proctor {

inline constexpr uint32_t kNoRun = UINT32_MAX;

// A flaky case that fails this often in a row has more likely broken.
inline constexpr uint32_t kStreakThatIsNoChance = 5;

// Runs are named by their index.
struct CaseTally {
  uint32_t runs = 0;      // Samples in which it passed or failed.
  uint32_t failures = 0;  // Those in which a try failed.
  uint32_t runs_to_last_failure = 0;
  // The failures since it last passed, apart from those at a commit where it passed too.
  uint32_t streak = 0;
  uint32_t streak_start = kNoRun;
  uint32_t lost_in = kNoRun;  // Where it stopped running, unless it has run since.
  uint32_t last_run = kNoRun;
  CaseState last;  // In `last_run`, which is the last that reached the case.
  bool flaky = false;

  bool is_known() const { return last_run != kNoRun; }
  bool is_present() const { return is_known() && !last.gone(); }
  bool fails_by_chance() const { return flaky && streak < kStreakThatIsNoChance; }
  uint32_t passes_in_a_row() const { return runs - runs_to_last_failure; }
};

enum class Trials : uint8_t { kIgnore, kCount };

// One for each of `case_count` cases. `after_run` sees them as they stood after each run.
std::vector<CaseTally> TallyRuns(
    std::span<StoredRun> runs, size_t case_count, Trials trials = Trials::kIgnore,
    absl::FunctionRef<void(uint32_t, std::span<const CaseTally>)> after_run =
        [](uint32_t, std::span<const CaseTally>) {});

// For a case whose last result is a failure.
FailureLabel LabelOf(const CaseTally& tally, std::span<const StoredRun> runs);

}  // namespace proctor
