#include "runner/step/round.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/status.h"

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

int Badness(Outcome outcome) { return IsRed(outcome) ? 2 : outcome == Outcome::kPassed ? 1 : 0; }

}  // namespace

bool Round::OnFile(int worker, const CaseName& file) {
  last_event_ = absl::Now();
  const bool admitted = !(file.id.empty() && file.alias.empty()) && ledger_.AdmitFile(file);
  workers_[worker].file = admitted ? std::optional(file) : std::nullopt;
  return admitted;
}

void Round::OnGroupResult(const CaseName& group, Try result) {
  saw_red_ |= IsRed(result.outcome);
  inspector_.Trim(result);
  ledger_.RecordGroup(group, std::move(result), false);
}

std::vector<size_t> Round::OnCollected(int worker, const std::vector<CaseName>& cases,
                                       bool shares_cases, int max_failures) {
  last_event_ = absl::Now();
  ranks_ = shares_cases ? 1 : ranks_ + 1;
  max_failures_ = step_.settings.fail_fast ? 1 : std::max(max_failures_, max_failures);
  const std::vector<size_t>& entries = workers_[worker].entries = ledger_.Enter(cases);
  if (!batch_) {
    const std::vector<size_t> batch = ledger_.NextBatch();
    batch_.emplace(batch.begin(), batch.end());
    runs_skipped_cases_ = !batch.empty() && ledger_.IsSkippedByPlatform(batch.front());
  }
  std::vector<size_t> plan;
  for (size_t index = 0; index < entries.size(); ++index) {
    if (batch_->contains(entries[index])) plan.push_back(index);
  }
  return plan;
}

void Round::OnStart(int id, size_t index) {
  Worker& worker = workers_[id];
  if (fault_ && fault_->worker == id) return;
  if (index >= worker.entries.size() || worker.entries[index] == Ledger::kNoEntry) return;
  worker.running = worker.entries[index];
  worker.phase = Phase::kSetUp;
  worker.since = last_event_ = absl::Now();
}

void Round::OnPhase(int worker, Phase phase) { workers_[worker].phase = phase; }

void Round::OnFailedAttempt(int id, Try result) {
  inspector_.Trim(result);
  Worker& worker = workers_[id];
  worker.attempts.push_back({result.outcome, std::move(result.detail), std::move(result.output)});
  worker.since = absl::Now();
}

bool Round::OnFinish(int id, Try result) {
  Worker& worker = workers_[id];
  if (!worker.running) return true;
  // Too late: its stacks are being dumped, and it is about to be killed.
  if (fault_ && fault_->type == kTimedOut && fault_->worker == id) return false;
  const size_t entry = *std::exchange(worker.running, std::nullopt);
  last_event_ = absl::Now();
  const bool is_poisoned = inspector_.Examine(result);
  saw_red_ |= IsRed(result.outcome);
  Tally& tally = tallies_[entry];
  if (ledger_.WouldFail(entry, result) && !IsRed(tally.worst.outcome)) ++failures_;
  if (tally.finishes++ == 0 || Badness(result.outcome) > Badness(tally.worst.outcome))
    tally.worst = std::move(result);
  if (!worker.attempts.empty()) tally.attempts = std::exchange(worker.attempts, {});

  summary_.reached_max_failures =
      max_failures_ > 0 && ledger_.failures() + failures_ >= max_failures_;
  if (is_poisoned)
    supervisor_.Say(
        Cat("[DEVICE] ", ledger_.name(entry).id, ": its process cannot be trusted any more"));
  // The other ranks would wait for this one for ever.
  if (is_poisoned || (summary_.reached_max_failures && ranks_ > 1)) {
    tally.is_decisive = summary_.cut_short = true;
    end_by_ = last_event_;
  }
  return !is_poisoned && !summary_.reached_max_failures;
}

void Round::OnDone(int worker, const std::vector<std::string>& imported_sources) {
  last_event_ = absl::Now();
  workers_[worker].done = true;
  workers_[worker].file.reset();
  summary_.imported_sources = imported_sources;
}

void Round::OnLost(int worker, std::optional<ExitStatus> status) {
  if (end_by_) return;
  fault_ = {worker, kCrashed, status ? status->Describe() : ""};
  end_by_ = absl::Now() + (status ? kPatienceForOutput : kPatienceForAnExitStatus);
}

bool Round::AllAreDone() const {
  return !workers_.empty() &&
         std::ranges::all_of(workers_, [](const auto& worker) { return worker.second.done; });
}

int Round::BusyWorker() const {
  int busy = -1;
  for (const auto& [id, worker] : workers_) {
    if (!worker.running && !worker.file) continue;
    if (busy < 0 || worker.running < workers_.at(busy).running) busy = id;
  }
  return busy;
}

std::pair<int, absl::Time> Round::NextTimeout() const {
  const double timeout = judge_.CaseTimeout(runs_skipped_cases_);
  std::pair<int, absl::Time> next = {-1, absl::InfiniteFuture()};
  if (timeout == 0) return next;
  for (const auto& [id, worker] : workers_) {
    const absl::Time limit = worker.since + absl::Seconds(timeout);
    if (worker.running && limit < next.second) next = {id, limit};
  }
  if (next.first >= 0) return next;
  return {BusyWorker(),
          last_event_ + absl::Seconds(std::max(
                            timeout, batch_ ? kLeastSecondsToExit : kLeastSecondsToCollect))};
}

void Round::Watch() {
  while (!adapter_.exit_status() && supervisor_.StopReason().empty()) {
    const auto [worker, limit] = NextTimeout();
    const absl::Time now = absl::Now();
    if (end_by_ && now >= *end_by_) return;
    if (!end_by_ && now >= limit) {
      const bool is_in_case = worker >= 0 && workers_[worker].running;
      const double seconds =
          absl::ToDoubleSeconds(limit - (is_in_case ? workers_[worker].since : last_event_));
      fault_ = {worker, kTimedOut, Cat("timed out after ", seconds, " s")};
      end_by_ = now;
      adapter_.DumpStacks(worker);
      return;
    }
    adapter_.Pump(end_by_.value_or(limit));
  }
}

bool Round::IsExplained(const ExitStatus& status) const {
  constexpr int kGtestFailed = 1, kPytestRanNothing = 5;
  if (!batch_ || !AllAreDone() || BusyWorker() >= 0) return false;
  // The Python side exits with 0 when only cases failed.
  if (IsPython(step_.spec.framework)) return status.ok() || status.code() == kPytestRanNothing;
  return status.ok() || (saw_red_ && status.code() == kGtestFailed);
}

void Round::Blame(const Fault& fault) {
  const Worker worker = workers_.contains(fault.worker) ? workers_[fault.worker] : Worker{};
  Try result{Outcome::kError, 0, {fault.type, "", adapter_.LastOutput(fault.worker)}};
  std::string& message = result.detail.message;
  const std::string process = fault.type == kCrashed ? "the process " : "";
  if (worker.running) {
    static constexpr const char* kPhases[] = {" during setup, in a fixture", "",
                                              " during teardown, in a fixture"};
    message = Cat(process, fault.cause, kPhases[static_cast<int>(worker.phase)]);
    result.seconds = absl::ToDoubleSeconds(absl::Now() - worker.since);
    summary_.blamed_case = worker.running;
    summary_.blamed_set_up = worker.phase == Phase::kSetUp;
    supervisor_.Say(Cat("[ERROR] ", ledger_.name(*worker.running).id, ": ", message));
    Tally& tally = tallies_[*worker.running];
    // A rank that failed the case and went on may be why this one hung or died.
    if (IsRed(tally.worst.outcome)) {
      Append(result.detail.text, "\nIn another rank: ", tally.worst.detail.message, "\n",
             tally.worst.detail.text);
    }
    inspector_.Trim(result);
    tally = {.is_decisive = true, .worst = std::move(result), .attempts = worker.attempts};
  } else if (worker.file) {
    message = Cat(process, fault.cause, " during collection");
    summary_.blamed_file = true;
    ledger_.RecordGroup(*worker.file, std::move(result), true);
  } else if (runs_skipped_cases_) {
    OnWarning(Cat("outside the skipped cases that it ran, ", process, fault.cause));
  } else {
    const std::string stage = !batch_ ? "start" : AllAreDone() ? "exit" : "between cases";
    message = Cat(process, fault.cause,
                  !batch_        ? " before collection ended"
                  : AllAreDone() ? " at exit, after its last case"
                                 : " between cases",
                  Inspector::HintFrom(result.detail.text));
    ledger_.AddStepError(stage, std::move(result.detail));
  }
}

absl::StatusOr<Round::Summary> Round::Run() {
  last_event_ = absl::Now();
  RETURN_IF_ERROR(adapter_.Begin(*this));
  Watch();
  const std::optional<ExitStatus> status = adapter_.exit_status();
  const std::string stop_reason = supervisor_.StopReason();
  const bool is_stopped = !stop_reason.empty() && (!status || supervisor_.interrupted());
  if (is_stopped && !supervisor_.interrupted()) adapter_.DumpStacks(-1);
  adapter_.End();

  if (is_stopped) {
    for (const auto& [id, worker] : workers_) {
      if (worker.running) Blame({id, kInterrupted, Cat("it was running when ", stop_reason)});
    }
    if (!summary_.blamed_case)
      Blame({BusyWorker(), kInterrupted, Cat("it was stopped (", stop_reason, ")")});
  } else if (fault_) {
    if (fault_->cause.empty())
      fault_->cause = status ? status->Describe() : "ended, or closed the runner's socket";
    Blame(*fault_);
  } else if (!end_by_ && !summary_.reached_max_failures && !IsExplained(*status)) {
    fault_ = {BusyWorker(), kCrashed, status->Describe()};
    Blame(*fault_);
  }
  summary_.cut_short |= is_stopped || fault_;
  for (auto& [entry, tally] : tallies_) {
    // A rank that left early, though cleanly, cannot hold back the others' results for ever.
    if (tally.finishes < ranks_ && !tally.is_decisive && summary_.cut_short) continue;
    summary_.finished += tally.finishes > 0;
    ledger_.Record(entry, std::move(tally.worst), std::move(tally.attempts));
  }
  summary_.reached_max_failures = max_failures_ > 0 && ledger_.failures() >= max_failures_;
  return summary_;
}

}  // namespace proctor
