#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "runner/device/host_share.h"
#include "runner/step/case_costs.h"
#include "runner/step/case_dealer.h"
#include "runner/step/case_results.h"

namespace proctor {

// A step's `workers`.
struct WorkerSettings {
  int most = 1;
  bool is_auto = false;
  bool has_device = false;                         // It leased one.
  uint64_t device_memory = Allowance::kUnlimited;  // What it reserved there.
  int devices = 1;                                 // That its workers are spread over.
};

// For a step with several workers: how many to start, which cases each gets, and when a case has
// room to begin. A lane is one of those workers, through all its launches. Cases are dealt in
// rounds; one that must run again waits for the next. It is part of the CaseScheduler, and as pure.
class WorkerDispatcher {
 public:
  WorkerDispatcher(const WorkerSettings& settings, CaseCosts& costs, CaseResults& results,
                   const absl::Time& now)
      : settings_(settings),
        costs_(costs),
        results_(results),
        now_(now),
        remembered_seconds_(costs.TotalSeconds()),
        uses_device_(settings.has_device || costs.UsesDevice()),
        lanes_(settings.most) {}

  void OnAllowance(const Allowance& allowance) { allowance_ = allowance; }
  Demand demand() const;

  // Takes the open cases, once none is dealt or running. Returns false if there is none.
  bool BeginRound();
  bool has_round() const { return dealer_.has_value(); }
  // Whether the round has cases that no launch has begun.
  bool HasWork() const;
  // Whether other cases may run beside those of this round.
  bool IsCrowded() const;
  // It gives out no more.
  void Close() { is_closed_ = true; }
  void Reopen() { is_closed_ = false; }
  bool is_closed() const { return is_closed_; }

  // A lane that should be launched now, if any.
  std::optional<int> LaneToLaunch(bool has_warm_process);
  // When that may change with no event.
  absl::Time NextLook() const;
  void OnLaunch(int lane);
  // The first worker imports another file of cases.
  void OnFile() { ++files_; }
  void OnStartUp(double seconds) { seconds_to_start_ = seconds; }
  // Its process cannot run the step's cases. Others may take its own, and fewer are started.
  void OnUnfit(int lane);
  void OnLaunchEnded(int lane);

  // The case that the lane's process is to run next.
  std::optional<size_t> Next(int lane);
  // Whether that case may begin now. If so, it has.
  bool TryStart(int lane);
  // For a process that cannot ask for each case: all that it is to run.
  std::vector<size_t> NextBatch(int lane);
  void OnBatchCase(int lane);
  void OnMemory(int lane, uint64_t peak, uint64_t held);
  CaseCosts::Cost& OnFinish(int lane, size_t entry, double seconds);
  // The case is to be run again, with no other beside it, and then the rest of its group.
  void OnCrowdedOut(int lane, size_t entry);
  void ExpectAnotherRound() { expects_another_round_ = true; }
  bool expects_another_round() const { return expects_another_round_; }

  double SecondsLeft() const;

 private:
  struct Lane {
    std::deque<size_t> queue;  // Dealt to it, and not yet begun.
    bool is_live = false;
    bool has_asked = false;  // These are of its latest launch.
    bool has_run = false;
    bool is_unfit = false;
    std::optional<absl::Time> running_since;
    std::optional<absl::Time> waits_since;
    uint64_t memory = 0;  // What its running case needs, or its idle process holds.
    uint64_t last_peak = 0;
    std::pair<uint64_t, uint64_t> reported;  // The peak of its case, and what it holds after it.
  };

  CaseDealer::Job MakeJob(size_t entry) const;
  // Fills the lane's queue if it is empty.
  bool Deal(int lane);
  int CountLanes(bool (*is)(const Lane&)) const;
  int WorthwhileWorkers() const;
  int MostWorkers() const;
  int ExpectedWorkers() const;
  uint64_t NeedOf(const Lane& lane) const;
  uint64_t FreeMemory(int lane) const;
  double SecondsToStart() const;

  WorkerSettings settings_;
  CaseCosts& costs_;
  CaseResults& results_;
  const absl::Time& now_;  // As the scheduler was last told.
  double remembered_seconds_;
  bool uses_device_;
  std::vector<Lane> lanes_;
  Allowance allowance_;
  std::optional<CaseDealer> dealer_;
  std::vector<size_t> crowded_out_;
  absl::Time round_began_;
  absl::Time last_joined_ = absl::InfinitePast();  // When a lane was first launched.
  std::optional<double> seconds_to_start_;
  int files_ = 0;
  int launches_ = 0;
  int lanes_joined_ = 0;
  bool expects_another_round_ = false;
  bool had_company_ = false;
  bool is_alone_round_ = false;
  bool is_closed_ = false;
};

}  // namespace proctor
