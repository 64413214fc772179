#include "runner/step/ledger.h"

#include <algorithm>
#include <span>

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
  const std::optional<SkipMatch> match = judge_.Match(group);
  // A file that is known to be broken stands in the report for the cases that it hides.
  const bool is_a_listed_file =
      match && group.id.ends_with(".py") && !group.id.ends_with("__init__.py");
  left_cases_out_ |= is_red && !is_a_listed_file;
  // Every shard reports a breakage: it may be this one's alone, and then its cases are missing.
  if (!is_red && !(ShardOwns(step_.settings, group.id) && FilterTouches(step_, group.id))) return;
  cases_.push_back(judge_.Verdict(group, match, std::move(result)));
}

void Ledger::RecordAbsence(AbsentCase absent) {
  const bool matters = absent.why == AbsentCase::Why::kIgnored
                           ? !step_.platform.skips.empty()
                           : judge_.Match({absent.id, absent.alias}).has_value();
  if (matters && absent_ids_.insert(absent.id).second) absent_.push_back(std::move(absent));
}

void Ledger::EnterFirst(const std::vector<CaseName>& cases) {
  // No shard could tell this from being given no case.
  if (cases.empty() && step_.settings.shard_count > 1 && recorded_groups_.empty() &&
      barred_files_.empty() && !step_.spec.allow_empty) {
    cases_.push_back(StepCase(step_.spec, "collection", Outcome::kError, {"", kCollectedNothing}));
  }
  const std::vector<bool> chosen = ChooseCases(step_, cases);
  size_t skipped = 0;
  cases_.reserve(cases_.size() + cases.size() + 8);
  first_entries_.assign(cases.size(), kNoEntry);
  for (size_t i = 0; i < cases.size(); ++i) {
    const CaseName& name = cases[i];
    first_ids_.push_back(name.id);
    if (!chosen[i]) continue;
    const std::optional<SkipMatch> match = judge_.Match(name);
    if (judge_.Excludes(match)) {
      cases_.push_back(judge_.Skipped(name, *match));
      ++skipped;
    } else if (step_.spec.run_skipped == "only" && !Judge::Skips(match)) {
      absent_.push_back({AbsentCase::Why::kNotSkipped, name.id, name.alias});
    } else {
      first_entries_[i] = entries_.size();
      queues_[Judge::Skips(match)].entries.push_back(entries_.size());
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
}

std::vector<size_t> Ledger::Enter(const std::vector<CaseName>& cases) {
  if (!std::exchange(has_collected_, true)) EnterFirst(cases);
  if (std::ranges::equal(cases, first_ids_, {}, &CaseName::id)) return first_entries_;
  // Cases that share an id are paired in order.
  absl::flat_hash_map<std::string_view, std::vector<size_t>> unpaired;
  for (size_t i = first_ids_.size(); i-- > 0;) unpaired[first_ids_[i]].push_back(first_entries_[i]);
  std::vector<size_t> found(cases.size(), kNoEntry);
  for (size_t i = 0; i < cases.size(); ++i) {
    std::vector<size_t>& entries = unpaired[cases[i].id];
    if (entries.empty()) continue;
    found[i] = entries.back();
    entries.pop_back();
  }
  return found;
}

std::vector<size_t> Ledger::NextBatch() const {
  std::vector<size_t> batch;
  for (const Queue& queue : queues_) {
    for (const size_t entry : std::span(queue.entries).subspan(queue.first_open)) {
      if (entries_[entry].open) batch.push_back(entry);
      if (step_.spec.isolate) break;
    }
    if (!batch.empty()) break;
  }
  return batch;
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
  Queue& queue = queues_[Judge::Skips(entry.match)];
  while (queue.first_open < queue.entries.size() && !entries_[queue.entries[queue.first_open]].open)
    ++queue.first_open;
  Case& verdict = cases_[entry.position] =
      judge_.Verdict(entry.name, entry.match, std::move(result));
  verdict.earlier_attempts = std::move(entry.attempts);
  failures_ += IsRed(verdict.outcome);
}

void Ledger::Abandon(Outcome outcome, const std::string& why,
                     const std::optional<std::string>& classname) {
  for (Entry& entry : entries_) {
    if (!entry.open || (classname && entry.name.classname != *classname)) continue;
    // A skipped case behind a crashing fixture is reported as not tried, and the step goes on.
    left_cases_out_ |= !(classname && Judge::Skips(entry.match));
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

}  // namespace proctor
