#include "runner/aggregate/step_update.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>

#include "runner/aggregate/rerun_plan.h"
#include "runner/base/text.h"
#include "runner/framework/events.h"
#include "runner/report/wording.h"
#include "runner/spec/framework.h"

namespace proctor {
namespace {

constexpr uint32_t kNoPosition = -1;
constexpr char kCameOfASkippedCase[] = "may have come of a case that skipped itself this time";

// The results of a step itself all have its label as their id.
std::string KeyOfResult(const Case& result, const StepFacts& step) {
  return result.id.empty() || result.id == step.label || result.id.ends_with(".*")
             ? Cat(result.classname, "\n", result.name)
             : result.id;
}

std::string FileOf(const std::string& id) { return id.substr(0, id.find("::")); }

// A step that was not built has not failed in any way that a skip could hide.
bool FailedWhenItRan(const Case& result) {
  return IsFailedTry(result.outcome) && result.detail.type != "failed-to-build";
}

int SkippedSubtestsOf(const Case& result) {
  const auto found = std::ranges::find(result.properties, kSkippedSubtests, &Property::first);
  return found == result.properties.end() ? 0 : std::atoi(found->second.c_str());
}

// A part of it that ran before has now skipped itself, as on a host with no device.
bool RanLess(const Case& earlier, const Case& later) {
  if (later.outcome == Outcome::kSkipped)
    return earlier.outcome == Outcome::kPassed || FailedWhenItRan(earlier);
  return later.outcome == Outcome::kPassed && SkippedSubtestsOf(later) > SkippedSubtestsOf(earlier);
}

void RenumberProcesses(std::vector<ProcessFacts>& processes, std::span<const uint32_t> positions) {
  for (ProcessFacts& process : processes) {
    for (uint32_t& position : process.cases) position = positions[position];
    std::erase(process.cases, kNoPosition);
  }
}

class StepUpdate {
 public:
  StepUpdate(std::vector<Suite> earlier, std::vector<Suite> later)
      : earlier_(std::move(earlier)), later_(std::move(later)) {
    std::vector<const Suite*> shards;
    for (const Suite& shard : earlier_) shards.push_back(&shard);
    ran_whole_ = !CasesToRerun(shards);
    for (size_t shard = 0; shard < later_.size(); ++shard) {
      const Suite& suite = later_[shard];
      saw_every_case_ &= !suite.step.partial;
      for (uint32_t at = 0; at < suite.cases.size(); ++at) {
        const Case& result = suite.cases[at];
        unpaired_[KeyOfResult(result, suite.step)].push_back({shard, at});
        only_skipped_itself_ &= result.outcome == Outcome::kSkipped;
        has_result_of_step_ |= result.id == suite.step.label;
        if (result.outcome != Outcome::kSkipped) files_that_ran_.insert(FileOf(result.id));
      }
    }
    for (const Suite& shard : earlier_) {
      for (const Case& result : shard.cases) {
        const auto same = unpaired_.find(KeyOfResult(result, shard.step));
        if (same == unpaired_.end()) continue;
        const auto& [later_shard, position] = same->second.front();
        ran_less_ |= RanLess(result, later_[later_shard].cases[position]);
      }
    }
  }

  std::vector<Suite> Run() && {
    std::vector<std::vector<Fate>> fates;
    for (Suite& shard : earlier_) {
      fates.emplace_back();
      for (Case& result : shard.cases) fates.back().push_back(Settle(result, shard.step));
    }
    std::vector<bool> is_joined(later_.size());
    for (size_t i = 0; i < earlier_.size(); ++i) {
      size_t shard = 0;
      while (shard < is_joined.size() &&
             (is_joined[shard] || later_[shard].step.shard_index != earlier_[i].step.shard_index))
        ++shard;
      if (shard < is_joined.size()) {
        is_joined[shard] = true;
      } else if (std::ranges::any_of(fates[i], &Fate::is_kept)) {
        shard = later_.size();
        later_.push_back({.name = earlier_[i].name});
      } else {
        continue;
      }
      Join(earlier_[i], fates[i], shard);
    }
    std::ranges::move(warnings_, std::back_inserter(later_.front().step.warnings));
    return std::move(later_);
  }

 private:
  struct Place {
    size_t shard;
    uint32_t position;
  };
  // Of an earlier result.
  struct Fate {
    std::optional<Place> paired;
    bool is_kept = false;
  };

  Fate Settle(Case& earlier, const StepFacts& step) {
    const auto same = unpaired_.find(KeyOfResult(earlier, step));
    if (same == unpaired_.end() || same->second.empty()) return {{}, Stands(earlier, step)};
    const Place place = same->second.front();
    same->second.pop_front();
    Combine(std::move(earlier), later_[place.shard].cases[place.position]);
    return {place};
  }

  // Whether a result that has no later one stays in the report.
  bool Stands(const Case& earlier, const StepFacts& step) {
    if (!NeedsRerun(earlier.outcome)) return !(ran_whole_ && saw_every_case_);
    const Scope scope = ScopeOf(earlier, step);
    // A command's own report names cases, though it can only run whole.
    const bool is_a_case = !FrameworkNamed(step.framework)->lists_cases && !earlier.id.empty() &&
                           earlier.id != step.label;
    if (scope == Scope::kStep && !is_a_case) {
      // Any case may have caused it.
      const bool stands = (only_skipped_itself_ || ran_less_) && FailedWhenItRan(earlier);
      if (stands && !only_skipped_itself_) Warn(earlier, kCameOfASkippedCase);
      return stands;
    }
    if (scope == Scope::kFile) {
      const std::string prefix = earlier.id + "::";
      const auto next = unpaired_.lower_bound(prefix);
      if (next != unpaired_.end() && next->first.starts_with(prefix)) {
        if (files_that_ran_.contains(earlier.id)) return false;
        Warn(earlier, "had only cases that skipped themselves this time");
        return true;
      }
    }
    if (!has_result_of_step_) Warn(earlier, "was not found again");
    return true;
  }

  void Combine(Case earlier, Case& later) {
    const bool has_not_run =
        later.outcome == Outcome::kNotRun || later.outcome == Outcome::kCancelled;
    if (FailedWhenItRan(earlier) && RanLess(earlier, later)) {
      Warn(earlier, later.outcome == Outcome::kSkipped ? "skipped itself this time"
                                                       : "skipped more of its subtests this time");
      later = std::move(earlier);
    } else if (ran_less_ && earlier.detail.type == kSharedTearDownFailed &&
               later.outcome == Outcome::kPassed) {
      Warn(earlier, kCameOfASkippedCase);
      later = std::move(earlier);
    } else if (has_not_run && IsFailedTry(earlier.outcome)) {
      later = std::move(earlier);
    } else {
      std::vector<Attempt>& attempts = earlier.earlier_attempts;
      if (IsFailedTry(earlier.outcome)) {
        attempts.push_back({earlier.outcome == Outcome::kError ? Outcome::kError : Outcome::kFailed,
                            std::move(earlier.detail), earlier.output + earlier.error_output,
                            earlier.carried_from});
      }
      later.earlier_attempts.insert(later.earlier_attempts.begin(), attempts.begin(),
                                    attempts.end());
    }
  }

  void Warn(const Case& result, std::string_view what) {
    constexpr size_t kMostWarnings = 20;
    if (warnings_.size() == kMostWarnings) return;
    warnings_.push_back(Cat(TitleOf(result.id, result.classname, result.name), " ", what,
                            ", so its earlier result stands; if that is as it should be, run ",
                            "again without --failed"));
  }

  // Gives the later suite the earlier one's cases in their order, and then its new ones.
  void Join(Suite& earlier, std::span<const Fate> fates, size_t shard) {
    Suite& later = later_[shard];
    std::vector<Case> cases;
    std::vector<uint32_t> of_earlier(earlier.cases.size(), kNoPosition);
    std::vector<uint32_t> of_later(later.cases.size(), kNoPosition);
    for (size_t i = 0; i < fates.size(); ++i) {
      const std::optional<Place>& paired = fates[i].paired;
      if (paired && paired->shard == shard) {
        of_earlier[i] = of_later[paired->position] = cases.size();
        cases.push_back(std::move(later.cases[paired->position]));
      } else if (fates[i].is_kept) {
        of_earlier[i] = cases.size();
        cases.push_back(std::move(earlier.cases[i]));
      }
    }
    for (size_t i = 0; i < of_later.size(); ++i) {
      if (of_later[i] != kNoPosition) continue;
      of_later[i] = cases.size();
      cases.push_back(std::move(later.cases[i]));
    }
    later.cases = std::move(cases);
    RenumberProcesses(later.step.processes, of_later);
    RenumberProcesses(earlier.step.processes, of_earlier);
    if (std::ranges::any_of(fates, &Fate::is_kept)) later.step.partial = true;
    JoinFacts(earlier.step, later);
  }

  void JoinFacts(StepFacts& earlier, Suite& suite) const {
    StepFacts& later = suite.step;
    // `proctor why` needs to know what ran before a failure. The times are of another clock.
    std::vector<ProcessFacts> processes;
    const auto has_failed = [&](uint32_t at) {
      return IsFailedTry(suite.cases[at].outcome) || !suite.cases[at].earlier_attempts.empty();
    };
    for (ProcessFacts& process : std::exchange(earlier.processes, {})) {
      if (std::ranges::any_of(process.cases, has_failed))
        processes.push_back({.worker = process.worker, .cases = std::move(process.cases)});
    }
    if (!processes.empty() && !NeedsRerun(suite)) later.hash_seed = earlier.hash_seed;
    // Bazel's stand-in for a report knows nothing of the step.
    if (later.framework.empty() && !earlier.framework.empty()) {
      later = std::move(earlier);
      later.partial = true;
    } else if (!ran_whole_) {
      later.absent = std::move(earlier.absent);
    }
    later.processes.insert(later.processes.begin(), processes.begin(), processes.end());
  }

  std::vector<Suite> earlier_;
  std::vector<Suite> later_;
  std::map<std::string, std::deque<Place>> unpaired_;
  std::vector<std::string> warnings_;
  // Of the later run.
  bool ran_whole_ = false;
  bool saw_every_case_ = true;
  bool only_skipped_itself_ = true;
  bool ran_less_ = false;
  std::set<std::string> files_that_ran_;
  bool has_result_of_step_ = false;
};

}  // namespace

std::vector<Suite> UpdateStep(std::vector<Suite> earlier, std::vector<Suite> later) {
  return StepUpdate(std::move(earlier), std::move(later)).Run();
}

}  // namespace proctor
