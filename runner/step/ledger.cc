#include "runner/step/ledger.h"

#include <algorithm>

#include "runner/base/text.h"
#include "runner/step/filter.h"

namespace proctor {

Case SkipWhole(const Step& step, const Judge& judge, const std::string& id, const SkipMatch& match,
               Supervisor& supervisor) {
  supervisor.Say(Cat("[SKIP] Platform ", step.platform.title, ": Ignoring ", id));
  return judge.Skipped({id, "", step.spec.label, id}, match);
}

bool Ledger::AdmitFile(const CaseName& file) {
  if (barred_files_.contains(file.id)) return false;
  const std::optional<SkipMatch> match = judge_.Match(file);
  if (!judge_.Excludes(match)) return true;
  barred_files_.insert(file.id);
  Case skipped = SkipWhole(step_, judge_, file.id, *match, supervisor_);
  if (ShardOwns(step_.settings, file.id) && FilterTouches(step_, file.id))
    cases_.push_back(std::move(skipped));
  return false;
}

void Ledger::RecordGroup(const CaseName& group, Try result, bool never_again) {
  if (never_again) barred_files_.insert(group.id);
  if (!recorded_groups_.insert(group.id).second) return;
  const bool is_red = IsRed(result.outcome);
  left_cases_out_ |= is_red;
  // Every shard reports a breakage: it may be this one's alone, and then its cases are missing.
  if (!is_red && !(ShardOwns(step_.settings, group.id) && FilterTouches(step_, group.id))) return;
  cases_.push_back(judge_.Verdict(group, judge_.Match(group), std::move(result)));
}

std::vector<size_t> Ledger::Enter(const std::vector<CaseName>& cases) {
  const bool is_first = !std::exchange(has_collected_, true);
  const std::vector<bool> chosen =
      is_first ? ChooseCases(step_, cases) : std::vector<bool>(cases.size());
  absl::flat_hash_map<std::string_view, int> occurrences;
  std::vector<size_t> found(cases.size(), kNoEntry);
  // No shard could tell this from being given no case.
  if (is_first && cases.empty() && step_.settings.shard_count > 1 && recorded_groups_.empty() &&
      barred_files_.empty()) {
    cases_.push_back(StepCase(step_.spec, "collection", Outcome::kError, {"", kCollectedNothing}));
  }
  size_t skipped = 0;
  if (is_first) cases_.reserve(cases_.size() + cases.size() + 8);
  for (size_t i = 0; i < cases.size(); ++i) {
    const CaseName& name = cases[i];
    const std::string key = Cat(name.id, "#", occurrences[name.id]++);
    if (const auto known = entry_by_key_.find(key); known != entry_by_key_.end())
      found[i] = known->second;
    if (!chosen[i]) continue;
    const std::optional<SkipMatch> match = judge_.Match(name);
    if (judge_.Excludes(match)) {
      cases_.push_back(judge_.Skipped(name, *match));
      ++skipped;
    } else if (step_.spec.run_skipped != "only" || Judge::Skips(match)) {
      found[i] = entry_by_key_[key] = entries_.size();
      entries_.push_back({.name = name,
                          .match = match,
                          .retries = judge_.Retries(match),
                          .position = cases_.size()});
      cases_.emplace_back();
    }
  }
  if (skipped > 0)
    supervisor_.Say(
        Cat("[SKIP] Platform ", step_.platform.title, ": Leaving out ", Count(skipped, "case")));
  return found;
}

std::vector<size_t> Ledger::NextBatch() const {
  for (const bool skipped : {false, true}) {
    std::vector<size_t> batch;
    for (size_t entry = 0; entry < entries_.size(); ++entry) {
      if (!entries_[entry].open || IsSkippedByPlatform(entry) != skipped) continue;
      batch.push_back(entry);
      if (step_.spec.isolate) break;
    }
    if (!batch.empty()) return batch;
  }
  return {};
}

bool Ledger::WouldFail(size_t entry, const Try& result) const {
  return entries_[entry].retries == 0 && judge_.IsRedVerdict(entries_[entry].match, result);
}

void Ledger::Record(size_t index, Try result, std::vector<Attempt> earlier) {
  Entry& entry = entries_[index];
  if (!entry.open) return;
  std::ranges::move(earlier, std::back_inserter(entry.attempts));
  if (entry.retries == 0 || !judge_.IsRedVerdict(entry.match, result))
    return Close(entry, std::move(result));
  --entry.retries;
  supervisor_.Say(Cat("[RETRY] ", entry.name.id));
  entry.attempts.push_back(
      {result.outcome, std::move(result.detail), result.output + result.error_output});
}

void Ledger::Close(Entry& entry, Try result) {
  // A retry that never came, or that skipped itself, does not undo the failure.
  if (!entry.attempts.empty() && result.outcome != Outcome::kPassed &&
      result.outcome != Outcome::kFailed && result.outcome != Outcome::kError) {
    Attempt& last = entry.attempts.back();
    result = {.outcome = last.outcome,
              .detail = std::move(last.detail),
              .output = std::move(last.output)};
    entry.attempts.pop_back();
  }
  entry.open = false;
  Case& verdict = cases_[entry.position] =
      judge_.Verdict(entry.name, entry.match, std::move(result));
  verdict.earlier_attempts = std::move(entry.attempts);
  failures_ += IsRed(verdict.outcome);
}

void Ledger::Abandon(Outcome outcome, const std::string& why,
                     const std::optional<std::string>& classname) {
  for (Entry& entry : entries_) {
    if (!entry.open || (classname && entry.name.classname != *classname)) continue;
    left_cases_out_ = true;
    Close(entry, {outcome, 0, {"", Cat("not run: ", why)}});
  }
}

void Ledger::AddStepError(const std::string& name, Detail detail) {
  left_cases_out_ |= !has_collected_;
  if (!recorded_groups_.insert(Cat(step_.spec.label, " ", name)).second) return;
  std::optional<SkipMatch> match = judge_.Match({});
  // A step that cannot start has not failed in the way that its platform expects.
  if (!has_collected_ && !Judge::Skips(match)) match.reset();
  const CaseName step{step_.spec.label, "", step_.spec.label, name};
  cases_.push_back(judge_.Verdict(step, match, {Outcome::kError, 0, std::move(detail)}));
}

std::vector<Case> Ledger::TakeCases() { return std::move(cases_); }

}  // namespace proctor
