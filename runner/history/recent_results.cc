#include "runner/history/recent_results.h"

#include <algorithm>

#include "runner/base/status.h"

namespace proctor {
namespace {

// One slow run is chance, and so is a little more time for a short case.
constexpr size_t kLatestPassesCompared = 3;
constexpr size_t kEarliestPassesCompared = 10;
constexpr size_t kFewestPassesCompared = 2;
constexpr double kSlowdownFactor = 1.5;
constexpr double kSlowdownSeconds = 0.1;

double SecondsAtRank(std::span<uint16_t> codes, size_t rank) {
  std::ranges::sort(codes);
  return SecondsOfCode(codes[rank]);
}

}  // namespace

absl::StatusOr<RecentResults> RecentResults::Read(HistoryFile& file,
                                                  std::span<const StoredRun> runs,
                                                  std::span<const uint32_t> wanted, size_t depth) {
  RecentResults recent;
  if (wanted.empty()) return recent;
  depth = std::min(depth, runs.size());
  std::vector<Slot>& slots = recent.slots_;
  slots.resize(std::ranges::max(wanted) + 1);
  uint32_t end = 0;
  for (const uint32_t number : wanted) {
    end += depth;
    slots[number] = {end, static_cast<uint32_t>(end - depth), end};
  }
  recent.results_.resize(end);
  // Only a few cases are new enough to be unfilled for long, so old runs are searched for those.
  std::vector<uint32_t> unfilled(wanted.begin(), wanted.end());
  std::ranges::sort(unfilled);
  for (uint32_t index = runs.size(); index-- > 0 && !unfilled.empty();) {
    const StoredRun& run = runs[index];
    std::vector<uint16_t> times;
    bool filled_one = false;
    size_t start = 0;
    auto next = unfilled.begin();
    for (const CaseRange range : run.ranges) {
      next = std::lower_bound(next, unfilled.end(), range.first);
      for (; next != unfilled.end() && *next - range.first < range.count; ++next) {
        if (times.empty()) {
          ASSIGN_OR_RETURN(times, file.ReadTimes(run));
        }
        const size_t place = start + (*next - range.first);
        Slot& slot = slots[*next];
        recent.results_[--slot.first] = {index, times[place], run.states[place]};
        filled_one |= slot.first == slot.start;
      }
      start += range.count;
    }
    if (!filled_one) continue;
    std::erase_if(unfilled,
                  [&](uint32_t number) { return slots[number].first == slots[number].start; });
  }
  return recent;
}

std::span<const RecentResult> RecentResults::Of(uint32_t number) const {
  const Slot& slot = slots_[number];
  return std::span(results_).subspan(slot.first, slot.end - slot.first);
}

std::optional<Slowdown> SlowdownIn(std::span<const RecentResult> results) {
  uint16_t codes[RecentResults::kUsualDepth];
  size_t count = 0;
  for (const RecentResult& result : results.last(std::min(results.size(), std::size(codes)))) {
    if (result.state.is(Outcome::kPassed) && !result.state.has(CaseState::kReused)) {
      codes[count++] = result.time;
    }
  }
  const size_t latest = std::min(kLatestPassesCompared, count / 2);
  const size_t earliest = std::min(kEarliestPassesCompared, count - latest);
  if (latest < kFewestPassesCompared) return std::nullopt;
  const double now = SecondsAtRank({codes + count - latest, latest}, (latest - 1) / 2);
  if (now < kSlowdownSeconds) return std::nullopt;
  const double before = SecondsAtRank({codes, earliest}, (earliest - 1) / 2);
  if (now < before * kSlowdownFactor || now < before + kSlowdownSeconds) return std::nullopt;
  return Slowdown{before, now};
}

std::optional<double> UsualSecondsIn(std::span<const RecentResult> results) {
  std::vector<uint16_t> codes;
  for (const RecentResult& result : results) {
    if (result.state.ran()) codes.push_back(result.time);
  }
  if (codes.empty()) return std::nullopt;
  return SecondsAtRank(codes, codes.size() / 2);
}

}  // namespace proctor
