#include "runner/step/case_scheduler.h"

#include <algorithm>

#include "runner/base/text.h"

namespace proctor {
namespace {

constexpr int kMostIdleLaunches = 3;
// A broken fixture crashes each case that uses it.
constexpr int kMostSetUpCrashesInAClass = 10;
constexpr int kMostSetUpCrashes = 50;

}  // namespace

CaseScheduler::CaseScheduler(const Step& step, Expectations& expectations,
                             const WorkerSettings& workers, CaseCosts& costs, absl::Time started)
    : step_(step),
      expectations_(expectations),
      circumstances_{.started = started},
      inspector_(step),
      results_(step, expectations, commands_),
      lanes_(workers.most) {
  if (workers.most > 1) dispatcher_.emplace(workers, costs, results_, circumstances_.now);
}

void CaseScheduler::OnExit(int lane, ExitStatus status, bool host_ran_out_of_memory) {
  if (lanes_[lane].state == Lane::State::kRunning)
    lanes_[lane].launch->OnExit(status, host_ran_out_of_memory);
}

void CaseScheduler::OnStop(std::string reason, bool by_signal) {
  circumstances_.stop_reason = std::move(reason);
  circumstances_.is_stopped_by_signal = by_signal;
}

void CaseScheduler::OnAllowance(const Allowance& allowance) {
  if (dispatcher_) dispatcher_->OnAllowance(allowance);
}

SchedulerCommand CaseScheduler::Next() {
  while (commands_.empty()) Decide();
  SchedulerCommand next = std::move(commands_.front());
  commands_.pop_front();
  return next;
}

void CaseScheduler::Decide() {
  using enum SchedulerCommand::Kind;
  for (int index = 0; index < std::ssize(lanes_); ++index) {
    if (lanes_[index].state == Lane::State::kEnding) return Conclude(index);
  }
  absl::Time until = dispatcher_ ? dispatcher_->NextLook() : absl::InfiniteFuture();
  for (int index = 0; index < std::ssize(lanes_); ++index) {
    Lane& lane = lanes_[index];
    if (lane.state != Lane::State::kRunning) continue;
    if (lane.launch->question())
      lane.launch->TryToAnswer(lane.launch->question() == Question::kIsLast ? IsLast(lane) : false);
    const std::optional<absl::Time> next_look = lane.launch->KeepWatching();
    if (!next_look) {
      commands_.push_back({kEndLaunch, index});
      lane.state = Lane::State::kEnding;
      return;
    }
    until = std::min(until, *next_look);
  }
  if (!circumstances_.stop_reason.empty() && launches_ > 0)
    GiveUp(Outcome::kNotRun, circumstances_.stop_reason);
  if (const std::optional<int> lane = LaneToLaunch()) return Launch(*lane);
  if (running_ == 0 && (ending_ || !dispatcher_ || !dispatcher_->HasWork())) {
    if (!ending_ && dispatcher_ && dispatcher_->BeginRound()) return;
    // The others have left the reports of the whole run to one that was then lost.
    if (!ending_ && awaits_a_last_worker_ && !std::exchange(had_a_last_worker_, true))
      return Launch(0);
    Finish();
  } else if (commands_.empty()) {
    commands_.push_back({.kind = kWait, .until = until});
  }
}

std::optional<int> CaseScheduler::LaneToLaunch() {
  if (ending_) return std::nullopt;
  const bool is_first_idle = lanes_.front().state == Lane::State::kIdle;
  if (is_first_idle && !results_.has_collected()) return 0;
  if (dispatcher_) return dispatcher_->LaneToLaunch(circumstances_.warm_since.has_value());
  return is_first_idle && !results_.NextBatch().empty() ? std::optional(0) : std::nullopt;
}

void CaseScheduler::Launch(int index) {
  if (launches_ > 0 && !dispatcher_ && !step_.spec.isolate)
    commands_.Log("[RESUME] Going on in a new process");
  const bool is_follower = running_ > 0 && (index > 0 || results_.has_collected());
  if (dispatcher_) dispatcher_->OnLaunch(index);
  lanes_[index].launch.emplace(
      LaunchTracker::Shared{step_, expectations_, inspector_, results_, circumstances_, commands_,
                            suite_, dispatcher_ ? &*dispatcher_ : nullptr},
      index, is_follower);
  lanes_[index].state = Lane::State::kRunning;
  ++launches_;
  ++running_;
  commands_.push_back(
      {.kind = SchedulerCommand::Kind::kLaunch, .lane = index, .value = is_follower});
}

void CaseScheduler::Conclude(int index) {
  const LaunchTracker::Summary summary = lanes_[index].launch->Conclude();
  lanes_[index].state = Lane::State::kIdle;
  --running_;
  awaits_a_last_worker_ |= lanes_[index].launch->knows_it_is_not_last();
  had_a_last_worker_ |= lanes_[index].launch->is_last();
  was_cut_short_ |= summary.cut_short;
  if (dispatcher_) dispatcher_->OnLaunchEnded(index);
  if (circumstances_.stop_reason.empty()) ConsiderGivingUp(summary);
  if (dispatcher_ && ending_) dispatcher_->Close();
}

std::optional<bool> CaseScheduler::IsLast(const Lane& lane) const {
  if (dispatcher_->HasWork() || dispatcher_->expects_another_round()) return false;
  bool are_others_done = true;
  for (const Lane& other : lanes_) {
    if (&other == &lane || other.state != Lane::State::kRunning) continue;
    // One that is still starting may never come to ask.
    const bool will_ask =
        other.launch->has_started_a_case() || other.launch->question() == Question::kIsLast;
    if (will_ask && !other.launch->knows_it_is_not_last()) return false;
    are_others_done &= other.launch->AllAreDone();
  }
  return are_others_done ? std::optional(true) : std::nullopt;
}

void CaseScheduler::ConsiderGivingUp(const LaunchTracker::Summary& launch) {
  if (!launch.refusal.empty()) {
    if (!ending_ && launch.needs_one_worker) why_one_worker_ = launch.refusal;
    if (!ending_) results_.Refuse(launch.refusal);
    return GiveUp(Outcome::kNotRun, launch.refusal);
  }
  if (launch.reached_max_failures) GiveUp(Outcome::kCancelled, "the step stops at a failure");
  if (launch.is_follower && !launch.made_progress()) return;
  if (!results_.has_collected() && !launch.blamed_file) return GiveUp(Outcome::kNotRun, "");
  idle_launches_ = launch.made_progress() ? 0 : idle_launches_ + 1;
  if (idle_launches_ == kMostIdleLaunches) {
    GiveUp(Outcome::kNotRun,
           Cat(kMostIdleLaunches, " launches in a row did not reach it; see the log"));
  }
  if (launch.finished > 0 || !launch.blamed_set_up) set_up_crashes_.clear();
  if (launch.blamed_set_up) NoteSetUpCrash(results_.name(*launch.blamed_case).classname);
}

void CaseScheduler::GiveUp(Outcome outcome, std::string why) {
  if (!ending_) ending_ = {outcome, std::move(why)};
  if (dispatcher_) dispatcher_->Close();
}

void CaseScheduler::NoteSetUpCrash(const std::string& classname) {
  set_up_crashes_.push_back(classname);
  const auto why = [](int crashes) {
    return Cat("the ", crashes, " cases before it all crashed or hung in a fixture");
  };
  if (set_up_crashes_.size() == kMostSetUpCrashes) GiveUp(Outcome::kNotRun, why(kMostSetUpCrashes));
  if (std::ranges::count(set_up_crashes_, classname) == kMostSetUpCrashesInAClass)
    results_.Abandon(Outcome::kNotRun, why(kMostSetUpCrashesInAClass), classname);
}

void CaseScheduler::Finish() {
  if (ending_) results_.Abandon(ending_->outcome, ending_->why);
  results_.AccountForNoCase();
  suite_.cases = results_.TakeCases();
  for (const Case& result : suite_.cases) {
    if (was_cut_short_ && step_.spec.framework->prints_failures_last &&
        result.outcome == Outcome::kFailed) {
      commands_.Log(Cat("[FAIL] ", result.id, "\n", result.detail.text));
    }
  }
  commands_.push_back({SchedulerCommand::Kind::kFinish});
}

StepProgress CaseScheduler::progress() const {
  StepProgress progress{.done = results_.closed_count(),
                        .total = results_.entry_count(),
                        .failed = static_cast<size_t>(results_.failures())};
  for (const Lane& lane : lanes_) {
    if (lane.state == Lane::State::kRunning) lane.launch->AddTo(progress);
  }
  progress.last_failure = results_.last_failure();
  if (dispatcher_ && dispatcher_->has_round() && running_ > 0) {
    progress.seconds_left = dispatcher_->SecondsLeft() / running_;
  } else if (progress.done > 0) {
    const double spent = absl::ToDoubleSeconds(circumstances_.now - circumstances_.started);
    progress.seconds_left = spent * (progress.total - progress.done) / progress.done;
  }
  return progress;
}

void CaseScheduler::MoveResultsTo(Suite& suite) {
  suite.cases = std::move(suite_.cases);
  suite.properties = std::move(suite_.properties);
  std::ranges::move(suite_.step.warnings, std::back_inserter(suite.step.warnings));
  suite.step.partial |= results_.left_cases_out();
  suite.step.absent = results_.TakeAbsences();
  suite.step.processes = std::move(suite_.step.processes);
}

}  // namespace proctor
