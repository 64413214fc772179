#include "runner/step/case_results.h"

#include <algorithm>
#include <span>

#include "runner/base/status.h"
#include "runner/step/filter.h"
#include "runner/step/only_some_cases.h"
#include "runner/step/pairing.h"

namespace proctor {

bool CaseResults::AdmitFile(const CaseName& file) {
  if (barred_files_.contains(file.id)) return false;
  const std::optional<SkipMatch> match = expectations_.Match(file);
  if (!expectations_.Excludes(match)) return true;
  barred_files_.insert(file.id);
  explains_no_case_ = true;
  commands_.Log(expectations_.IgnoringLine(file.id));
  if (ShardOwns(step_.settings, file.id) && FilterTouches(step_, file.id))
    cases_.push_back(expectations_.SkippedWhole(file.id, *match));
  return false;
}

void CaseResults::RecordGroup(const CaseName& group, Case result, bool never_again) {
  if (never_again) barred_files_.insert(group.id);
  if (!recorded_groups_.insert(group.id).second) return;
  const bool is_red = IsRed(result.outcome);
  const std::optional<SkipMatch> match = expectations_.Match(group);
  // A file that is known to be broken stands in the report for the cases that it hides.
  const bool is_a_listed_file =
      match && group.id.ends_with(".py") && !group.id.ends_with("__init__.py");
  left_cases_out_ |= is_red && !is_a_listed_file;
  explains_no_case_ |= is_red || Expectations::Skips(match) || step_.spec.is_one_of_many;
  // Every shard reports a breakage: it may be this one's alone, and then its cases are missing.
  if (!is_red && !(ShardOwns(step_.settings, group.id) && FilterTouches(step_, group.id))) return;
  cases_.push_back(expectations_.Verdict(group, match, std::move(result)));
}

void CaseResults::RecordAbsence(AbsentCase absent) {
  if (!has_collected_ && !step_.platform.skips.empty())
    deselected_ids_.insert(deselected_ids_.end(), {absent.id, absent.alias});
  const bool matters = absent.why == AbsentCase::Why::kIgnored
                           ? !step_.platform.skips.empty()
                           : expectations_.Match({absent.id, absent.alias}).has_value();
  if (matters && absent_ids_.insert(absent.id).second) absent_.push_back(std::move(absent));
}

absl::Status CaseResults::TellMatcher(const std::vector<CaseName>& cases) {
  if (step_.platform.skips.empty()) return absl::OkStatus();
  std::vector<std::string_view> ids(deselected_ids_.begin(), deselected_ids_.end());
  for (const CaseName& name : cases) ids.insert(ids.end(), {name.id, name.alias});
  std::erase(ids, "");
  return expectations_.SetCollected(ids);
}

void CaseResults::PutInOrderAsked() {
  const ChosenOrder order(step_.settings);
  for (Queue& queue : queues_) {
    std::ranges::stable_sort(
        queue.entries, {}, [&](size_t entry) { return order.PlaceOf(name(entry).id).value_or(0); });
  }
}

void CaseResults::EnterNew(const std::vector<CaseName>& cases, const std::vector<size_t>& pairs,
                           std::vector<size_t>& found) {
  const std::vector<bool> chosen = ChooseCases(step_, cases);
  size_t skipped = 0;
  cases_.reserve(cases_.size() + cases.size() + 8);
  for (size_t i = 0; i < cases.size(); ++i) {
    if (pairs[i] != kUnpaired) continue;
    const CaseName& name = cases[i];
    const std::optional<SkipMatch> match = chosen[i] ? expectations_.Match(name) : std::nullopt;
    if (expectations_.Excludes(match)) {
      found[i] = kExcluded;
      cases_.push_back(expectations_.Skipped(name, *match));
      ++skipped;
    } else if (chosen[i] && step_.spec.run_skipped == "only" && !Expectations::Skips(match)) {
      absent_.push_back({AbsentCase::Why::kNotSkipped, name.id, name.alias});
    } else if (chosen[i]) {
      found[i] = entries_.size();
      queues_[Expectations::Skips(match)].entries.push_back(entries_.size());
      entries_.push_back({.name = name,
                          .match = match,
                          .retries = expectations_.Retries(match),
                          .position = cases_.size()});
      cases_.emplace_back();
    }
    collected_.push_back({.id = name.id, .fingerprint = name.fingerprint});
    collected_entries_.push_back(found[i]);
  }
  if (step_.settings.only_cases) PutInOrderAsked();
  if (skipped > 0)
    commands_.Log(
        Cat("[SKIP] Platform ", step_.platform.title, ": Leaving out ", Count(skipped, "case")));
}

absl::StatusOr<std::vector<size_t>> CaseResults::Enter(const std::vector<CaseName>& cases) {
  if (!has_collected_) RETURN_IF_ERROR(TellMatcher(cases));
  const std::vector<size_t> pairs = std::exchange(has_collected_, true)
                                        ? PairCases(collected_, cases)
                                        : std::vector(cases.size(), kUnpaired);
  std::vector<size_t> found(cases.size(), kNoEntry);
  for (size_t i = 0; i < cases.size(); ++i) {
    if (pairs[i] == kUnpaired) continue;
    const size_t entry = collected_entries_[pairs[i]];
    // Other values may stand in for a case that has not run, but not for one that failed.
    const bool is_another_case = entry < entries_.size() && !entries_[entry].attempts.empty() &&
                                 collected_[pairs[i]].fingerprint != cases[i].fingerprint;
    if (!is_another_case) found[i] = entry;
  }
  // One rank may have cases that another lacks.
  if (admits_cases_ && std::ranges::count(pairs, kUnpaired) > 0) EnterNew(cases, pairs, found);
  return found;
}

std::vector<size_t> CaseResults::OpenEntries() const {
  std::vector<size_t> open;
  for (const Queue& queue : queues_) {
    for (const size_t entry : std::span(queue.entries).subspan(queue.first_open)) {
      if (entries_[entry].open) open.push_back(entry);
    }
    if (!open.empty()) break;
  }
  return open;
}

std::vector<size_t> CaseResults::NextBatch() const {
  for (const Queue& queue : queues_) {
    if (step_.spec.isolate && queue.first_open < queue.entries.size())
      return {queue.entries[queue.first_open]};
  }
  return OpenEntries();
}

void CaseResults::RecordCrowdedOut(size_t entry, const std::string& why) {
  entries_[entry].crowded_out_by = why;
  commands_.Log(
      Cat("[ALONE] ", name(entry).id, " will run again with no other case beside it: ", why));
}

bool CaseResults::WouldFail(size_t entry, const Case& result) const {
  return entries_[entry].retries == 0 && expectations_.IsRedVerdict(entries_[entry].match, result);
}

bool CaseResults::Record(size_t index, Case result, Context context) {
  Entry& entry = entries_[index];
  if (!entry.open) return false;
  const bool was_awaited = !entry.attempts.empty();
  // What it depends on may yet pass.
  if (result.detail.type == kDependencyUnmet && awaiting_retry_ > 0 && !was_awaited) return false;
  entry.failed_alone |= !result.earlier_attempts.empty();
  // That fixture is not the case's own. A retry may not use it, and only a wider entry excuses it.
  if (result.detail.type == kSharedTearDownFailed) {
    entry.retries = 0;
    context.was_crowded_out = false;
    if (!Expectations::Skips(entry.match))
      entry.match = expectations_.Match({entry.name.id.substr(0, entry.name.id.find("::"))});
  }
  const bool is_red = expectations_.IsRedVerdict(entry.match, result);
  const bool is_tried_again = is_red && (entry.retries > 0 || context.was_crowded_out);
  awaiting_retry_ += is_tried_again - was_awaited;
  std::ranges::move(result.earlier_attempts, std::back_inserter(entry.attempts));
  if (!is_tried_again) {
    Close(entry, std::move(result));
    return true;
  }
  entry.retries -= !context.was_crowded_out;
  entry.failed_alone |= !context.follows_other_cases;
  commands_.Log(Cat("[RETRY] ", entry.name.id));
  entry.attempts.push_back(
      {result.outcome, std::move(result.detail), result.output + result.error_output});
  return true;
}

void CaseResults::Close(Entry& entry, Case result) {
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
  entry.passed = result.outcome == Outcome::kPassed;
  Queue& queue = queues_[Expectations::Skips(entry.match)];
  while (queue.first_open < queue.entries.size() && !entries_[queue.entries[queue.first_open]].open)
    ++queue.first_open;
  Case& verdict = cases_[entry.position] =
      expectations_.Verdict(entry.name, entry.match, std::move(result));
  verdict.earlier_attempts = std::move(entry.attempts);
  verdict.passes_alone = verdict.flaky() && !entry.failed_alone;
  if (!entry.crowded_out_by.empty())
    verdict.properties.emplace_back("proctor_rerun_alone", entry.crowded_out_by);
  ++closed_count_;
  if (!IsRed(verdict.outcome)) return;
  ++failures_;
  last_failure_ = entry.name.id;
}

void CaseResults::Abandon(size_t index, Outcome outcome, const std::string& why) {
  Entry& entry = entries_[index];
  if (!entry.open) return;
  left_cases_out_ = true;
  if (!entry.attempts.empty()) {
    --awaiting_retry_;
    commands_.Log(Cat("[RETRY] ", entry.name.id, " was not tried again: ", why));
  }
  Close(entry, {.outcome = outcome, .detail = {"", Cat("not run: ", why)}});
}

void CaseResults::Abandon(Outcome outcome, const std::string& why,
                          const std::optional<std::string>& classname) {
  for (size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    if (entry.is_handed_out || (classname && entry.name.classname != *classname)) continue;
    const bool had_left_cases_out = left_cases_out_;
    Abandon(index, outcome, why);
    // A skipped case behind a crashing fixture is reported as not tried, and the step goes on.
    if (classname && Expectations::Skips(entry.match)) left_cases_out_ = had_left_cases_out;
  }
}

void CaseResults::AddStepError(const std::string& name, Detail detail) {
  left_cases_out_ |= !has_collected_;
  if (!recorded_groups_.insert(Cat(step_.spec.label, " ", name)).second) return;
  explains_no_case_ = true;
  std::optional<SkipMatch> match = expectations_.Match({});
  // A step that cannot start has not failed in the way that its platform expects.
  if (!has_collected_ && !Expectations::Skips(match)) match.reset();
  const CaseName step{step_.spec.label, "", step_.spec.label, name};
  cases_.push_back(expectations_.Verdict(
      step, match, {.outcome = Outcome::kError, .detail = std::move(detail)}));
}

void CaseResults::Refuse(const std::string& why) {
  left_cases_out_ = explains_no_case_ = true;
  cases_.push_back(StepCase(step_.spec, "start", Outcome::kError, {kCollectionFailed, why}));
}

void CaseResults::AccountForNoCase() {
  const StepSpec& spec = step_.spec;
  if (!has_collected_ || !collected_.empty() || explains_no_case_ || spec.run_skipped == "only")
    return;
  const bool skipped_itself = !recorded_groups_.empty();
  if (!spec.allow_empty) {
    const char* why = skipped_itself
                          ? "the step has no case, as its files skipped themselves; mend "
                            "the cause, skip them in the platform, or set `allow_empty`"
                          : kCollectedNothing;
    cases_.push_back(StepCase(spec, "collection", Outcome::kError, {kCollectionFailed, why}));
  } else if (!skipped_itself && step_.settings.shard_index == 0) {
    cases_.push_back(StepCase(spec, "collection", Outcome::kSkipped, {"", "the step has no case"}));
  }
}

}  // namespace proctor
