#include "runner/why/diagnosis.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "runner/base/status.h"

namespace proctor {
namespace {

// A case that fails at random, at any rate, passes 6 times alone and fails 6 times after some
// others with a chance of at most 1 in 4,096.
constexpr int kRunsToConfirm = 6;
constexpr int kRunsBeforeASearch = 3;
constexpr int kRunsForARate = 10;

Predecessors Joined(std::span<const size_t> first, const Predecessors& second) {
  Predecessors both(first.begin(), first.end());
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

class Search {
 public:
  Search(size_t predecessor_count, int most_runs_alone, const TryAfter& try_after)
      : all_(predecessor_count), most_runs_alone_(most_runs_alone), try_after_(try_after) {
    std::iota(all_.begin(), all_.end(), 0);
  }

  Diagnosis Run() && {
    Diagnosis diagnosis{.stopped = Gather()};
    diagnosis.alone = diagnosis.shown = Alone();
    for (const auto& [before, tally] : tallies_) diagnosis.launches += tally.runs;
    using enum Diagnosis::Verdict;
    if (Alone().failures > 0) {
      diagnosis.verdict = Alone().passes() > 0 ? kFlaky : kFailsAlone;
    } else if (!smallest_.empty()) {
      diagnosis.shown_after = smallest_;
      diagnosis.shown = tallies_[smallest_];
      // A polluter may have some chance in it too.
      const bool mostly_fails = diagnosis.shown.failures >= 2 * diagnosis.shown.passes();
      const bool is_narrowed = is_minimal_ || !diagnosis.stopped.ok();
      diagnosis.verdict = mostly_fails && is_narrowed ? kPolluted : kFlaky;
    }
    return diagnosis;
  }

 private:
  Tally& Alone() { return tallies_[{}]; }

  absl::StatusOr<bool> Fails(const Predecessors& before) {
    ASSIGN_OR_RETURN(const bool failed, try_after_(before));
    Tally& tally = tallies_[before];
    ++tally.runs;
    tally.failures += failed;
    if (failed && !before.empty() && (smallest_.empty() || before.size() < smallest_.size()))
      smallest_ = before;
    return failed;
  }

  absl::StatusOr<bool> HasFailed(const Predecessors& before) {
    const Tally& tally = tallies_[before];
    return tally.runs > 0 ? tally.failures > 0 : Fails(before);
  }

  // Whether it has always done as `expected`, in `runs` tries at least. Stops once it has not.
  absl::StatusOr<bool> Always(bool expected_to_fail, const Predecessors& before, int runs) {
    const Tally& tally = tallies_[before];
    const auto holds = [&] { return (expected_to_fail ? tally.passes() : tally.failures) == 0; };
    while (holds() && tally.runs < runs) RETURN_IF_ERROR(Fails(before).status());
    return holds();
  }

  absl::Status Repeat(const Predecessors& before, int runs) {
    while (tallies_[before].runs < runs) RETURN_IF_ERROR(Fails(before).status());
    return absl::OkStatus();
  }

  // Whether it always fails after the smallest set, and never alone.
  absl::StatusOr<bool> IsConsistent(int runs) {
    ASSIGN_OR_RETURN(const bool fails, Always(true, Predecessors(smallest_), runs));
    return fails ? Always(false, {}, runs) : false;
  }

  absl::Status Gather() {
    const int runs_for_a_rate = std::min(kRunsForARate, most_runs_alone_);
    ASSIGN_OR_RETURN(const bool passes_alone, Always(false, {}, kRunsBeforeASearch));
    if (!passes_alone) return Repeat({}, runs_for_a_rate);
    if (!all_.empty()) RETURN_IF_ERROR(Always(false, all_, kRunsBeforeASearch).status());
    if (!smallest_.empty()) {
      ASSIGN_OR_RETURN(const bool is_explained, FindPolluters());
      if (is_explained) return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const bool never_fails_alone, Always(false, {}, most_runs_alone_));
    if (!never_fails_alone) return Repeat({}, runs_for_a_rate);
    return smallest_.empty() ? absl::OkStatus() : Repeat(Predecessors(smallest_), runs_for_a_rate);
  }

  absl::StatusOr<bool> FindPolluters() {
    RETURN_IF_ERROR(Halve());
    if (smallest_.size() > 1) {
      // What follows is long, and chance would lead it astray.
      ASSIGN_OR_RETURN(const bool is_consistent, IsConsistent(kRunsBeforeASearch));
      if (!is_consistent) return false;
      RETURN_IF_ERROR(FindEachNeeded());
      RETURN_IF_ERROR(DropUnneeded());
    }
    is_minimal_ = true;
    return IsConsistent(std::min(kRunsToConfirm, most_runs_alone_));
  }

  // Finds a lone polluter. If the later half does no harm, the earlier one is taken to without a
  // try, so all the tries together run no more cases than the step did.
  absl::Status Halve() {
    Predecessors suspects = all_;
    while (suspects.size() > 1) {
      const Predecessors later(suspects.begin() + std::ssize(suspects) / 2, suspects.end());
      ASSIGN_OR_RETURN(const bool fails, HasFailed(later));
      suspects.resize(suspects.size() / 2);
      if (fails) suspects = later;
    }
    return HasFailed(suspects).status();
  }

  // Finds cases that pollute only together, from the last: it ends the shortest start of the
  // suspects after which, with those found so far, the case fails.
  absl::Status FindEachNeeded() {
    Predecessors suspects = smallest_;
    Predecessors needed;
    bool are_neighbours = false;
    while (!suspects.empty()) {
      size_t harmless = 0, harmful = suspects.size();
      while (harmful - harmless > 1) {
        // Where many cases each leak a little, the next one is needed too.
        const size_t count =
            std::exchange(are_neighbours, false) ? harmful - 1 : (harmless + harmful) / 2;
        ASSIGN_OR_RETURN(const bool fails, HasFailed(Joined({suspects.data(), count}, needed)));
        (fails ? harmful : harmless) = count;
      }
      are_neighbours = harmful == suspects.size();
      needed.insert(needed.begin(), suspects[harmful - 1]);
      suspects.resize(harmful - 1);
      ASSIGN_OR_RETURN(const bool is_enough, HasFailed(needed));
      if (is_enough) break;
    }
    return absl::OkStatus();
  }

  // A case may have been needed only to undo what another, since dropped, put right.
  absl::Status DropUnneeded() {
    for (size_t at = 0; at < smallest_.size() && smallest_.size() > 1;) {
      Predecessors fewer = smallest_;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
      ASSIGN_OR_RETURN(const bool fails, HasFailed(fewer));
      at = fails ? 0 : at + 1;
    }
    return absl::OkStatus();
  }

  Predecessors all_;
  const int most_runs_alone_;
  const TryAfter& try_after_;
  std::map<Predecessors, Tally> tallies_;
  Predecessors smallest_;  // After which it has failed.
  bool is_minimal_ = false;
};

}  // namespace

Diagnosis Diagnose(size_t predecessor_count, int most_runs_alone, const TryAfter& try_after) {
  return Search(predecessor_count, most_runs_alone, try_after).Run();
}

}  // namespace proctor
