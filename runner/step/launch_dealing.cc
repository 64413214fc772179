// The part of a LaunchTracker that is at work only in a step with several `workers`.

#include <algorithm>

#include "runner/base/status.h"
#include "runner/step/launch_tracker.h"

namespace proctor {

// A process that gives way to a single worker first ends its session.
constexpr absl::Duration kPatienceForCleaningUp = absl::Seconds(60);

std::vector<size_t> LaunchTracker::JoinWorkers(int worker, const std::vector<CaseName>& cases) {
  left_cases_out_ = true;
  if (!batch_) {
    batch_.emplace();
    // The cases that the first worker collects are the step's.
    if (!is_follower_ || dispatcher_->has_round()) NoteStartUpTime();
    collected_ = cases;
    EnterCollected(worker);
    if (!asks_for_each_case_ && !index_of_entry_.empty()) {
      for (const size_t entry : dispatcher_->NextBatch(lane_)) batch_->insert(entry);
    }
  } else if (!workers_.empty()) {
    workers_[worker].entries = workers_.begin()->second.entries;  // It is another rank.
  }
  std::vector<size_t> plan;
  for (const size_t entry : *batch_) plan.push_back(index_of_entry_[entry]);
  std::ranges::sort(plan);
  if (!plan.empty()) runs_skipped_cases_ = results_.IsSkippedByPlatform(*batch_->begin());
  return plan;
}

void LaunchTracker::NoteStartUpTime() {
  if (dispatcher_ == nullptr) return;
  const absl::Time from = std::max(launched_, circumstances_.warm_since.value_or(launched_));
  dispatcher_->OnStartUp(absl::ToDoubleSeconds(circumstances_.now - from));
}

void LaunchTracker::EnterCollected(int worker) {
  if (!collected_ || (is_follower_ && !dispatcher_->has_round())) return;
  absl::StatusOr<std::vector<size_t>> entered = results_.Enter(*std::exchange(collected_, {}));
  if (!entered.ok()) return OnRefusal(MessageOf(entered.status()));
  results_.EndLaunch();
  std::vector<size_t> indexes(results_.entry_count(), CaseResults::kNoEntry);
  for (size_t index = 0; index < entered->size(); ++index) {
    if ((*entered)[index] < indexes.size()) indexes[(*entered)[index]] = index;
  }
  workers_[worker].entries = *std::move(entered);
  for (size_t entry = 0; entry < indexes.size(); ++entry) {
    if (indexes[entry] != CaseResults::kNoEntry || !results_.IsOpen(entry)) continue;
    if (is_follower_) return MarkUnfit("it collected other cases than the first worker");
    AbandonUncollected(entry);
  }
  index_of_entry_ = std::move(indexes);
  if (!dispatcher_->has_round()) dispatcher_->BeginRound();
}

void LaunchTracker::MarkUnfit(const std::string& why) {
  if (!dispatcher_->has_round() || std::exchange(is_unfit_, true)) return;
  dispatcher_->OnUnfit(lane_);
  OnWarning(Cat("the step went on with fewer workers, as one could not join: ", why));
}

void LaunchTracker::OnNeedsOneWorker(const std::string& why) {
  summary_.needs_one_worker |= summary_.refusal.empty();
  OnRefusal(why);
  EndAfter(kPatienceForCleaningUp);
  dispatcher_->Close();
}

void LaunchTracker::OnQuestion(int worker, Question question) {
  asker_ = worker;
  question_ = question;
}

void LaunchTracker::TryToAnswer(std::optional<bool> is_last) {
  if (end_by_ || exit_status_) return;
  std::optional<size_t> answer;
  if (question_ == Question::kIsLast) {
    if (!is_last) return;
    knows_it_is_not_last_ = !*is_last;
    is_last_ = *is_last;
    if (is_last_) answer = 1;
  } else if (!dispatcher_->is_closed() && !takes_no_more_cases_) {
    EnterCollected(asker_);
    if (collected_) return;
    const std::optional<size_t> entry =
        index_of_entry_.empty() ? std::nullopt : dispatcher_->Next(lane_);
    // What it was promised may have been given up on since.
    if (question_ == Question::kNextCase) promised_ = entry;
    if (entry && entry == promised_) answer = index_of_entry_[*entry];
    if (answer && question_ == Question::kTurn) {
      if (!dispatcher_->TryStart(lane_)) return;
      batch_->insert(*entry);
      runs_skipped_cases_ = results_.IsSkippedByPlatform(*entry);
    }
  }
  question_.reset();
  last_event_ = circumstances_.now;
  commands_.push_back({SchedulerCommand::Kind::kAnswer, lane_, asker_, answer});
}

void LaunchTracker::OnDeviceMemory(uint64_t peak, uint64_t held) {
  if (dispatcher_ != nullptr) dispatcher_->OnMemory(lane_, peak, held);
}

void LaunchTracker::WidenCrowding() {
  // A failure stands, whatever happened beside it.
  const auto take_along = [&](auto belongs, const std::string& why) {
    bool took_any = false;
    for (auto& [entry, tally] : tallies_) {
      if (!belongs(entry) || (IsRed(tally.worst.outcome) && tally.crowding.empty())) continue;
      took_any = true;
      if (!tally.crowding.empty()) continue;
      tally.crowding = why;
      dispatcher_->OnCrowdedOut(lane_, entry);
    }
    return took_any;
  };
  for (auto& [group, result] : crowded_fixtures_) {
    const std::string& suite = group.classname;
    const auto uses_it = [&](size_t entry) {
      return suite.starts_with('(') || results_.name(entry).classname == suite;
    };
    if (!take_along(uses_it, Inspector::LackOf(result)))
      results_.RecordGroup(group, std::move(result), false);
  }
  absl::flat_hash_set<std::string> groups;
  for (const auto& [entry, tally] : tallies_) {
    if (!tally.crowding.empty()) groups.insert(results_.GroupOf(entry));
  }
  groups.erase("");
  if (groups.empty()) return;
  take_along([&](size_t entry) { return groups.contains(results_.GroupOf(entry)); },
             "so will a case of its group");
}

std::string LaunchTracker::CrowdingThatExplains(size_t entry, double seconds, std::string lack) {
  if (dispatcher_ == nullptr) return "";
  CaseCosts::Cost& cost = dispatcher_->OnFinish(lane_, entry, seconds);
  const bool is_skip = lack == kSkippedForMemory;
  if (!is_skip || !dispatcher_->IsCrowded()) cost.skips_alone = is_skip;
  if (lack.empty() || !dispatcher_->IsCrowded() || cost.skips_alone) return "";
  dispatcher_->OnCrowdedOut(lane_, entry);
  return lack;
}

}  // namespace proctor
