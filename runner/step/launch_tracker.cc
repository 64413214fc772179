#include "runner/step/launch_tracker.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "runner/base/status.h"
#include "runner/step/sanitizer.h"

namespace proctor {
namespace {

constexpr char kCrashed[] = "crash";
// Importing and exiting may rightly take longer than a case.
constexpr double kLeastSecondsToCollect = 60;
constexpr double kLeastSecondsToExit = 10;
// A process that closes its connection may still be freeing a device's memory.
constexpr absl::Duration kPatienceForAnExitStatus = absl::Seconds(3);
// For a launcher to pass on the last words of a rank.
constexpr absl::Duration kPatienceForOutput = absl::Milliseconds(200);

// The step has little time left by then.
constexpr int kMostLanesDumped = 4;

int Badness(Outcome outcome) { return IsRed(outcome) ? 2 : outcome == Outcome::kPassed ? 1 : 0; }

// Each rank and each launch may say the same.
template <typename Item>
void AddOnce(std::vector<Item>& items, Item item) {
  if (std::ranges::count(items, item) == 0) items.push_back(std::move(item));
}

}  // namespace

bool LaunchTracker::OnFile(int worker, const CaseName& file) {
  last_event_ = circumstances_.now;
  const bool admitted = !(file.id.empty() && file.alias.empty()) && results_.AdmitFile(file);
  left_cases_out_ |= !admitted && !file.id.empty();
  if (double& imported = workers_[worker].facts.imported; imported == 0)
    imported = Elapsed(circumstances_.now);
  if (admitted && dispatcher_ != nullptr && !is_follower_) dispatcher_->OnFile();
  workers_[worker].file = admitted ? std::optional(file) : std::nullopt;
  return admitted;
}

void LaunchTracker::OnGroupResult(const CaseName& group, Case result) {
  saw_red_group_ |= IsRed(result.outcome);
  if (is_follower_ && !batch_) return;
  if (IsRed(result.outcome) && dispatcher_ != nullptr && dispatcher_->IsCrowded() && batch_ &&
      !batch_->empty() && !Inspector::LackOf(result).empty()) {
    crowded_fixtures_.emplace_back(group, std::move(result));
    return;
  }
  inspector_.Trim(result);
  results_.RecordGroup(group, std::move(result), false);
}

void LaunchTracker::OnAbsent(AbsentCase absent) {
  if (!is_follower_) results_.RecordAbsence(std::move(absent));
}

std::vector<size_t> LaunchTracker::OnCollected(int worker, const std::vector<CaseName>& cases,
                                               bool shares_cases, int max_failures) {
  last_event_ = circumstances_.now;
  shares_cases_ = shares_cases;
  ranks_ = shares_cases ? 1 : ranks_ + 1;
  // In a soft step, to stop would hide the cases after a failure that is itself excused.
  if (!step_.spec.soft)
    max_failures_ = step_.settings.fail_fast ? 1 : std::max(max_failures_, max_failures);
  workers_[worker].facts.collected = Elapsed(circumstances_.now);
  if (dispatcher_ != nullptr && shares_cases) {
    OnNeedsOneWorker("pytest-xdist has workers of its own, unless it has -n 0");
    return {};
  }
  if (dispatcher_ != nullptr) return JoinWorkers(worker, cases);
  absl::StatusOr<std::vector<size_t>> entered = results_.Enter(cases);
  if (!entered.ok()) OnRefusal(MessageOf(entered.status()));
  if (!summary_.refusal.empty()) return {};
  const std::vector<size_t>& entries = workers_[worker].entries = *std::move(entered);
  const std::vector<size_t> batch = results_.NextBatch();
  batch_.emplace(batch.begin(), batch.end());
  runs_skipped_cases_ = !batch.empty() && results_.IsSkippedByPlatform(batch.front());
  std::vector<size_t> plan;
  for (size_t index = 0; index < entries.size(); ++index) {
    if (batch_->contains(entries[index])) plan.push_back(index);
  }
  if (step_.settings.only_cases) {
    absl::flat_hash_map<size_t, size_t> places;
    for (const size_t entry : batch) places.emplace(entry, places.size());
    std::ranges::sort(plan, {}, [&](size_t index) { return places[entries[index]]; });
  }
  left_cases_out_ |= plan.size() < cases.size() || cases.empty();
  return plan;
}

std::vector<size_t> LaunchTracker::PassedEarlier(int worker) const {
  std::vector<size_t> passed;
  const auto found = workers_.find(worker);
  for (size_t index = 0; found != workers_.end() && index < found->second.entries.size(); ++index) {
    if (results_.HasPassed(found->second.entries[index])) passed.push_back(index);
  }
  return passed;
}

std::optional<size_t> LaunchTracker::PlannedEntry(int worker, size_t index) const {
  const auto found = workers_.find(worker);
  if (found == workers_.end() || index >= found->second.entries.size()) return std::nullopt;
  const size_t entry = found->second.entries[index];
  return batch_->contains(entry) ? std::optional(entry) : std::nullopt;
}

bool LaunchTracker::OnStart(int id, size_t index) {
  Worker& worker = workers_[id];
  if (worker.is_spent || (shares_cases_ && end_by_)) return false;
  if (index < worker.entries.size() && worker.entries[index] == CaseResults::kExcluded) {
    OnRefusal(
        "the framework started a case that the platform skips, so the skip cannot be enforced; let "
        "the program obey the filter that it is given, or skip the whole step");
    return false;
  }
  worker.running = PlannedEntry(id, index);
  if (dispatcher_ != nullptr && !asks_for_each_case_ && worker.running) {
    if (!has_started_a_case_) NoteStartUpTime();
    dispatcher_->OnBatchCase(lane_);
  }
  has_started_a_case_ = true;
  if (worker.running) worker.facts.cases.push_back(results_.position(*worker.running));
  worker.phase = Phase::kSetUp;
  worker.case_has_failed = false;
  worker.since = last_event_ = circumstances_.now;
  return true;
}

void LaunchTracker::OnPhase(int worker, Phase phase) { workers_[worker].phase = phase; }

void LaunchTracker::OnFailedAttempt(int id, Case result) {
  inspector_.Trim(result);
  Worker& worker = workers_[id];
  worker.attempts.push_back({result.outcome, std::move(result.detail), std::move(result.output)});
  worker.since = circumstances_.now;
}

bool LaunchTracker::OnFinish(int id, Case result, std::string device_fault) {
  Worker& worker = workers_[id];
  if (!worker.running) return true;
  // Too late: its stacks are being dumped, and it is about to be killed.
  if (std::ranges::any_of(faults_, [&](const Fault& fault) {
        return fault.type == kTimedOut && fault.worker == id;
      }))
    return false;
  const size_t entry = *std::exchange(worker.running, std::nullopt);
  last_event_ = circumstances_.now;
  // xdist interrupts the workers that are slow to stop.
  if (summary_.reached_max_failures && result.detail.type == kEndedTheSession) return false;
  const bool has_failed = IsRed(result.outcome);
  Inspector::Findings findings = inspector_.Examine(result, device_fault);
  // What it did to its process has ended with it.
  if (step_.spec.framework->runs_each_case_alone) findings = {};
  const bool was_crowded_out = findings.ran_out_of_memory && worker.has_failed_a_case;
  Tally& tally = tallies_[entry];
  worker.facts.busy_seconds += result.seconds;
  if (std::string why = CrowdingThatExplains(entry, result.seconds, findings.lack); !why.empty())
    tally.crowding = std::move(why);
  // It ends in the usual way, so that its fixtures are torn down and may still fail.
  if (!tally.crowding.empty() && asks_for_each_case_ && findings.spoils_process) {
    takes_no_more_cases_ = true;
    findings.spoils_process = false;
  }
  if (dispatcher_ != nullptr && has_failed && !results_.WouldFail(entry, result) &&
      results_.HasRetries(entry))
    dispatcher_->ExpectAnotherRound();
  if (results_.WouldFail(entry, result) && !was_crowded_out && !IsRed(tally.worst.outcome) &&
      tally.crowding.empty()) {
    ++failures_;
    results_.NoteFailure(entry);
    if (dispatcher_ != nullptr) {
      commands_.Log(Cat("[FAIL] ", results_.name(entry).id, ": ",
                        Split(result.detail.message, '\n').front()));
    }
  }
  if (tally.finishes++ == 0 || Badness(result.outcome) > Badness(tally.worst.outcome)) {
    tally.worst = std::move(result);
    tally.context.follows_other_cases = worker.has_finished_a_case;
    tally.context.was_crowded_out = was_crowded_out;
  }
  if (!worker.attempts.empty()) tally.earlier_attempts = std::exchange(worker.attempts, {});
  worker.has_finished_a_case = true;
  worker.has_failed_a_case |= has_failed;

  summary_.reached_max_failures = max_failures_ > 0 && results_.failures() >= max_failures_;
  if (summary_.reached_max_failures && dispatcher_ != nullptr) dispatcher_->Close();
  if (findings.spoils_process) {
    commands_.Log(
        Cat("[DEVICE] ", results_.name(entry).id, ": its process cannot be trusted any more"));
    Retire(id);
  }
  // The other ranks would wait for this one for ever.
  if (findings.spoils_process || (summary_.reached_max_failures && ranks_ > 1)) {
    tally.is_decisive = true;
    EndAfter(absl::ZeroDuration());
  }
  return !findings.spoils_process && !summary_.reached_max_failures;
}

void LaunchTracker::OnCorrection(int worker, size_t index, Outcome outcome, Detail detail) {
  const std::optional<size_t> entry = PlannedEntry(worker, index);
  if (!entry || !tallies_.contains(*entry)) return;
  Case& result = tallies_[*entry].worst;
  // The framework knows nothing of these.
  if (result.detail.type == kSanitizerFinding || result.detail.type == kDeviceFault) return;
  if (std::exchange(result.outcome, outcome) == outcome) return;
  result.detail = std::move(detail);
  if (Inspector::LackOf(result).empty()) tallies_[*entry].crowding.clear();
  inspector_.Trim(result);
}

void LaunchTracker::OnProperty(int worker, size_t index, Property property) {
  if (const std::optional<size_t> entry = PlannedEntry(worker, index))
    AddOnce(tallies_[*entry].properties, std::move(property));
}

void LaunchTracker::OnSuiteProperty(Property property) {
  AddOnce(suite_.properties, std::move(property));
}

void LaunchTracker::OnWarning(const std::string& warning) {
  AddOnce(suite_.step.warnings, warning);
}

void LaunchTracker::OnDone(int worker) {
  last_event_ = circumstances_.now;
  workers_[worker].done = true;
  workers_[worker].file.reset();
}

void LaunchTracker::OnLost(int id, std::optional<ExitStatus> status) {
  Worker& worker = workers_[id];
  // Once a launch is ending, only a case that was left to finish can be to blame.
  if (worker.is_spent || (end_by_ && !(shares_cases_ && worker.running))) return;
  worker.is_spent = true;
  faults_.push_back({id, kCrashed, status ? status->Describe() : ""});
  EndAfter(status || shares_cases_ ? kPatienceForOutput : kPatienceForAnExitStatus);
}

void LaunchTracker::OnRefusal(const std::string& why) {
  if (summary_.refusal.empty()) summary_.refusal = why;
  EndAfter(absl::ZeroDuration());
}

void LaunchTracker::EndAfter(absl::Duration patience) {
  summary_.cut_short = true;
  end_by_ = circumstances_.now + patience;
}

// It may hold what the others are waiting for.
void LaunchTracker::Retire(int worker) {
  if (!shares_cases_ || worker < 0) return;
  workers_[worker].is_spent = true;
  commands_.push_back({SchedulerCommand::Kind::kKill, lane_, worker});
}

bool LaunchTracker::AwaitsOtherWorkers() const {
  return shares_cases_ && std::ranges::any_of(workers_, [](const auto& worker) {
           return worker.second.running && !worker.second.is_spent;
         });
}

bool LaunchTracker::AllAreDone() const {
  return !workers_.empty() &&
         std::ranges::all_of(workers_, [](const auto& worker) { return worker.second.done; });
}

int LaunchTracker::BusyWorker() const {
  int busy = -1;
  for (const auto& [id, worker] : workers_) {
    if (!worker.running && !worker.file) continue;
    if (busy < 0 || worker.running < workers_.at(busy).running) busy = id;
  }
  return busy;
}

std::pair<int, absl::Time> LaunchTracker::NextTimeout() const {
  const double timeout = expectations_.CaseTimeout(runs_skipped_cases_);
  std::pair<int, absl::Time> next = {-1, absl::InfiniteFuture()};
  if (timeout == 0 || question_) return next;
  for (const auto& [id, worker] : workers_) {
    const absl::Time limit = worker.since + absl::Seconds(timeout);
    if (worker.running && !worker.is_spent && limit < next.second) next = {id, limit};
  }
  if (next.first >= 0) return next;
  return {BusyWorker(),
          last_event_ + absl::Seconds(std::max(
                            timeout, batch_ ? kLeastSecondsToExit : kLeastSecondsToCollect))};
}

void LaunchTracker::OnExit(ExitStatus status, bool host_ran_out_of_memory) {
  exit_status_ = status;
  host_ran_out_of_memory_ = host_ran_out_of_memory;
}

std::optional<absl::Time> LaunchTracker::KeepWatching() {
  using enum SchedulerCommand::Kind;
  const auto& [started, now, warm_since, stop_reason, is_stopped_by_signal] = circumstances_;
  if (!exit_status_ || is_stopped_by_signal) stop_reason_ = stop_reason;
  if (!stop_reason_.empty() && !is_stopped_by_signal && lane_ < kMostLanesDumped)
    commands_.push_back({kDumpStacks, lane_});
  const bool is_timed = !end_by_ || AwaitsOtherWorkers();
  if (exit_status_ || !stop_reason.empty() || (!is_timed && now >= *end_by_)) return std::nullopt;
  const auto [worker, limit] = NextTimeout();
  if (!is_timed || now < limit) return is_timed ? limit : *end_by_;
  const bool is_in_case = worker >= 0 && workers_[worker].running;
  const absl::Duration allowed = limit - (is_in_case ? workers_[worker].since : last_event_);
  faults_.push_back(
      {worker, kTimedOut, Cat("timed out after ", absl::ToDoubleSeconds(allowed), " s")});
  commands_.push_back({kDumpStacks, lane_, worker});
  Retire(worker);
  EndAfter(absl::ZeroDuration());
  return now;
}

bool LaunchTracker::IsExplained(const ExitStatus& status) const {
  if (!batch_ || !AllAreDone() || BusyWorker() >= 0) return false;
  const auto any_case = [&](auto predicate) {
    return std::ranges::any_of(
        tallies_, [&](const auto& tally) { return predicate(tally.second.worst.outcome); });
  };
  const Framework& framework = *step_.spec.framework;
  const auto ends_in_a_finding = [](const auto& last) { return EndsInHostSanitizer(last.second); };
  return status.ok() ||
         (status.code() == framework.code_for_failures && (saw_red_group_ || any_case(IsRed)) &&
          std::ranges::none_of(last_outputs_, ends_in_a_finding)) ||
         (status.code() == framework.code_for_no_case && left_cases_out_ &&
          !any_case([](Outcome outcome) { return outcome != Outcome::kSkipped; }));
}

void LaunchTracker::Blame(const Fault& fault) {
  const Worker worker = workers_.contains(fault.worker) ? workers_[fault.worker] : Worker{};
  Case result{.outcome = Outcome::kError, .detail = {fault.type, "", last_outputs_[fault.worker]}};
  std::string& message = result.detail.message;
  const std::string process = fault.type == kCrashed ? "the process " : "";
  if (worker.running) {
    static constexpr const char* kPhases[] = {" during setup, in a fixture", "",
                                              " during teardown, in a fixture"};
    message = Cat(process, fault.cause, kPhases[static_cast<int>(worker.phase)]);
    result.seconds = absl::ToDoubleSeconds(circumstances_.now - worker.since);
    summary_.blamed_case = worker.running;
    Tally& tally = tallies_[*worker.running];
    const std::string lack = fault.type == kInterrupted || worker.case_has_failed ? ""
                             : fault.type == kTimedOut ? kOutlastedItsTimeout
                             : host_ran_out_of_memory_
                                 ? "the host ran out of memory"
                                 : Inspector::LackInLastWords(result.detail.text);
    tally.crowding = CrowdingThatExplains(*worker.running, result.seconds, lack);
    summary_.blamed_set_up = worker.phase == Phase::kSetUp && tally.crowding.empty();
    if (tally.crowding.empty())
      commands_.Log(Cat("[ERROR] ", results_.name(*worker.running).id, ": ", message));
    // A rank that failed the case and went on may be why this one hung or died.
    if (IsRed(tally.worst.outcome)) {
      Append(result.detail.text, "\nIn another rank: ", tally.worst.detail.message, "\n",
             tally.worst.detail.text);
    }
    inspector_.Trim(result);
    tally.is_decisive = true;
    tally.worst = std::move(result);
    tally.earlier_attempts = worker.attempts;
    tally.context.follows_other_cases = worker.has_finished_a_case;
  } else if (is_follower_ && !has_started_a_case_ && !is_last_) {
    if (fault.type != kInterrupted)
      MarkUnfit(Cat(process, fault.cause, Inspector::HintFrom(result.detail.text)));
  } else if (worker.file) {
    message = Cat(process, fault.cause, " during collection");
    summary_.blamed_file = true;
    if (fault.type != kInterrupted) result.detail.type = kCollectionFailed;
    results_.RecordGroup(*worker.file, std::move(result), true);
  } else if (runs_skipped_cases_) {
    OnWarning(Cat("outside the skipped cases that it ran, ", process, fault.cause));
  } else {
    const std::string stage = !batch_ ? "start" : AllAreDone() ? "exit" : "between cases";
    message = Cat(process, fault.cause,
                  !batch_        ? " before collection ended"
                  : AllAreDone() ? " at exit, after its last case"
                                 : " between cases",
                  Inspector::HintFrom(result.detail.text));
    if (!batch_ && fault.type != kInterrupted) result.detail.type = kCollectionFailed;
    results_.AddStepError(stage, std::move(result.detail));
  }
}

void LaunchTracker::BlameWhatEndedIt() {
  const std::optional<ExitStatus>& status = exit_status_;
  const std::string& stop_reason = stop_reason_;
  if (!stop_reason.empty()) {
    for (const auto& [id, worker] : workers_) {
      if (worker.running) Blame({id, kInterrupted, Cat("it was running when ", stop_reason)});
    }
    if (!summary_.blamed_case)
      Blame({BusyWorker(), kInterrupted, Cat("it was stopped (", stop_reason, ")")});
    summary_.cut_short = true;
    return;
  }
  if (!end_by_ && !summary_.reached_max_failures && !IsExplained(*status))
    faults_.push_back({BusyWorker(), kCrashed});
  for (Fault& fault : faults_) {
    if (fault.cause.empty()) {
      const bool is_its_own = status && (!shares_cases_ || !end_by_);
      fault.cause = is_its_own ? status->Describe() : "ended, or closed the runner's socket";
    }
    Blame(fault);
    summary_.cut_short = true;
  }
}

void LaunchTracker::RecordTallies() {
  if (dispatcher_ != nullptr) WidenCrowding();
  for (auto& [entry, tally] : tallies_) {
    // A rank that left early, though cleanly, cannot hold back the others' results for ever.
    const int finishes_needed = summary_.cut_short ? ranks_ : 1;
    if (tally.finishes < finishes_needed && !tally.is_decisive) continue;
    if (!tally.crowding.empty()) {
      results_.RecordCrowdedOut(entry, tally.crowding);
      ++summary_.finished;
      continue;
    }
    tally.worst.earlier_attempts = std::move(tally.earlier_attempts);
    std::ranges::move(tally.properties, std::back_inserter(tally.worst.properties));
    const bool counts = results_.Record(entry, std::move(tally.worst), tally.context);
    summary_.finished += counts && tally.finishes > 0;
  }
  if (!batch_ || summary_.cut_short || dispatcher_ != nullptr) return;
  absl::flat_hash_set<size_t> missing = *batch_;
  for (const auto& [id, worker] : workers_) {
    for (const size_t entry : worker.entries) missing.erase(entry);
  }
  for (const size_t entry : missing) AbandonUncollected(entry);
}

void LaunchTracker::AbandonUncollected(size_t entry) {
  results_.Abandon(entry, Outcome::kNotRun,
                   "a new process collected no such case; give it an id and parameters that are "
                   "the same in each process");
}

void LaunchTracker::RecordProcesses() {
  int place = lane_;
  for (auto& [id, worker] : workers_) {
    ProcessFacts& facts = worker.facts;
    if (facts.cases.empty()) continue;
    facts.worker = place++;
    facts.started = Elapsed(launched_);
    facts.ended = Elapsed(circumstances_.now);
    // Most of the time until a warm process is ready goes on imports.
    const double warm = Elapsed(circumstances_.warm_since.value_or(launched_));
    facts.collected = std::max(facts.collected, facts.started);
    facts.imported = std::clamp(std::max(facts.imported, warm), facts.started, facts.collected);
    suite_.step.processes.push_back(std::move(facts));
    if (!shares_cases_) break;
  }
}

void LaunchTracker::AddTo(StepProgress& progress) const {
  progress.done += tallies_.size();
  for (const auto& [id, worker] : workers_) {
    if (!worker.running) continue;
    const double seconds = absl::ToDoubleSeconds(circumstances_.now - worker.since);
    progress.running.push_back(results_.name(*worker.running).id);
    if (seconds > progress.longest_seconds)
      std::swap(progress.running.front(), progress.running.back());
    progress.longest_seconds = std::max(progress.longest_seconds, seconds);
  }
}

LaunchTracker::Summary LaunchTracker::Conclude() {
  results_.EndLaunch();
  results_.ForgetFailures(failures_);
  BlameWhatEndedIt();
  for (const size_t entry :
       dispatcher_ != nullptr && batch_ ? *batch_ : absl::flat_hash_set<size_t>())
    results_.TakeBack(entry);
  RecordTallies();
  RecordProcesses();
  summary_.is_follower = is_follower_;
  if (is_follower_ && !summary_.made_progress() && batch_ && !batch_->empty() &&
      stop_reason_.empty())
    MarkUnfit("it ran none of its cases");
  const bool has_closed = dispatcher_ != nullptr && summary_.reached_max_failures;
  summary_.reached_max_failures = max_failures_ > 0 && results_.failures() >= max_failures_;
  if (has_closed && !summary_.reached_max_failures) dispatcher_->Reopen();
  return summary_;
}

}  // namespace proctor
