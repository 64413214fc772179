#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "runner/step/launch_tracker.h"
#include "runner/step/step_progress.h"

namespace proctor {

// Decides what happens next to a step's cases: launch, restart, retry, or give up. Events go in and
// commands come out. It starts no process and reads no clock, so a run can be replayed from its
// events. Each of the step's `workers` is a lane, which has one launch at a time.
class CaseScheduler {
 public:
  CaseScheduler(const Step& step, Expectations& expectations, const WorkerSettings& workers,
                CaseCosts& costs, absl::Time started);

  // For the lane's adapter, from a kLaunch until the command after its kEndLaunch.
  Events& events(int lane) { return *lanes_[lane].launch; }
  void OnTime(absl::Time now) { circumstances_.now = now; }
  // Of the process that runs the lane's cases, or of its launcher.
  void OnExit(int lane, ExitStatus status, bool host_ran_out_of_memory = false);
  // The step must end.
  void OnStop(std::string reason, bool by_signal);
  // From then on, a launch need not import again.
  void OnWarmProcess(absl::Time since) { circumstances_.warm_since = since; }
  void OnAllowance(const Allowance& allowance);

  SchedulerCommand Next();

  Demand demand() const { return dispatcher_ ? dispatcher_->demand() : Demand(); }
  StepProgress progress() const;

  // After kFinish. If this is not empty, the results do not count.
  const std::string& why_one_worker() const { return why_one_worker_; }
  void MoveResultsTo(Suite& suite);
  bool took_one_whole_launch() const { return launches_ == 1 && !was_cut_short_; }

 private:
  struct Lane {
    enum class State { kIdle, kRunning, kEnding };
    State state = State::kIdle;
    std::optional<LaunchTracker> launch;
  };
  struct Ending {
    Outcome outcome;
    std::string why;
  };

  void Decide();
  std::optional<int> LaneToLaunch();
  void Launch(int lane);
  void Conclude(int lane);
  // Whether the lane's worker is the last to run a case; none while that is not known.
  std::optional<bool> IsLast(const Lane& lane) const;
  // Gives up on cases when launching again leads nowhere.
  void ConsiderGivingUp(const LaunchTracker::Summary& launch);
  void GiveUp(Outcome outcome, std::string why);
  void NoteSetUpCrash(const std::string& classname);
  void Finish();

  const Step& step_;
  Expectations& expectations_;
  Circumstances circumstances_;
  SchedulerCommands commands_;
  Inspector inspector_;
  CaseResults results_;
  std::optional<WorkerDispatcher> dispatcher_;  // If the step has several workers.
  std::deque<Lane> lanes_;
  std::optional<Ending> ending_;  // Of the cases that are left.
  std::string why_one_worker_;
  int running_ = 0;
  int launches_ = 0;
  int idle_launches_ = 0;
  bool was_cut_short_ = false;
  bool awaits_a_last_worker_ = false;
  bool had_a_last_worker_ = false;
  std::vector<std::string> set_up_crashes_;  // The classes of those in a row.
  Suite suite_;
};

}  // namespace proctor
