#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "runner/framework/events.h"
#include "runner/step/case_results.h"
#include "runner/step/inspector.h"
#include "runner/step/step_progress.h"
#include "runner/step/worker_dispatcher.h"

namespace proctor {

// What the scheduler has been told, apart from the framework's events.
struct Circumstances {
  absl::Time started;
  absl::Time now;
  std::optional<absl::Time> warm_since;
  std::string stop_reason;
  bool is_stopped_by_signal = false;
};

// Follows the workers of one launch until they end, one of them is lost or hangs, or the step must
// stop; then records what is certain. It is part of the CaseScheduler, and as pure.
class LaunchTracker : public Events {
 public:
  struct Summary {
    size_t finished = 0;                // Cases that ran to their end.
    std::optional<size_t> blamed_case;  // For a crash or a hang.
    bool blamed_set_up = false;
    bool blamed_file = false;
    bool cut_short = false;  // The framework could not print its own account.
    bool reached_max_failures = false;
    std::string refusal;  // Why the step must end.
    bool is_follower = false;
    bool needs_one_worker = false;  // The refusal says why.

    bool made_progress() const { return finished > 0 || blamed_case || blamed_file; }
  };

  // What all launches of a step have in common.
  struct Shared {
    const Step& step;
    const Expectations& expectations;
    Inspector& inspector;
    CaseResults& results;
    const Circumstances& circumstances;
    SchedulerCommands& commands;
    Suite& suite;                  // Gets properties, warnings and processes.
    WorkerDispatcher* dispatcher;  // Null in a step with one worker.
  };

  // A follower starts beside another launch, which may be why it fails to. So what goes wrong
  // before its first case is no result.
  LaunchTracker(const Shared& shared, int lane, bool is_follower)
      : step_(shared.step),
        expectations_(shared.expectations),
        inspector_(shared.inspector),
        results_(shared.results),
        circumstances_(shared.circumstances),
        commands_(shared.commands),
        suite_(shared.suite),
        dispatcher_(shared.dispatcher),
        lane_(lane),
        is_follower_(is_follower) {}

  void OnExit(ExitStatus status, bool host_ran_out_of_memory);
  // May give commands. Returns when to look again, or nothing if the launch is to end.
  std::optional<absl::Time> KeepWatching();
  // Once it has ended.
  Summary Conclude();

  std::optional<Question> question() const { return question_; }
  // Gives the command, if the answer is known yet.
  void TryToAnswer(std::optional<bool> is_last);
  bool knows_it_is_not_last() const { return knows_it_is_not_last_; }
  bool is_last() const { return is_last_; }
  bool has_started_a_case() const { return has_started_a_case_; }
  bool AllAreDone() const;
  void AddTo(StepProgress& progress) const;

 private:
  struct Worker {
    std::optional<CaseName> file;  // Being imported.
    std::vector<size_t> entries;   // By the framework's index.
    std::optional<size_t> running;
    Phase phase = Phase::kSetUp;
    absl::Time since;
    std::vector<Attempt> attempts;
    bool case_has_failed = false;
    bool has_finished_a_case = false;
    bool has_failed_a_case = false;
    bool is_spent = false;  // It is lost, or being killed.
    bool done = false;
    ProcessFacts facts;
  };
  // A case counts once every rank has finished it, with the worst result among them.
  struct Tally {
    int finishes = 0;
    bool is_decisive = false;
    Case worst;
    std::vector<Attempt> earlier_attempts;  // The framework's own.
    Properties properties;
    CaseResults::Context context;
    std::string crowding;  // Why the try does not count, if so.
  };
  struct Fault {
    int worker = -1;
    std::string type;
    std::string cause;  // Empty while the exit status is awaited.
  };

  bool OnFile(int worker, const CaseName& file) override;
  void OnGroupResult(const CaseName& group, Case result) override;
  void OnAbsent(AbsentCase absent) override;
  std::vector<size_t> OnCollected(int worker, const std::vector<CaseName>& cases, bool shares_cases,
                                  int max_failures) override;
  void OnAsksForEachCase() override { asks_for_each_case_ = true; }
  void OnQuestion(int worker, Question question) override;
  void OnDeviceMemory(uint64_t peak, uint64_t held) override;
  std::vector<size_t> PassedEarlier(int worker) const override;
  bool OnStart(int worker, size_t index) override;
  void OnPhase(int worker, Phase phase) override;
  void OnFailure(int worker) override { workers_[worker].case_has_failed = true; }
  void OnFailedAttempt(int worker, Case result) override;
  bool OnFinish(int worker, Case result, std::string device_fault) override;
  void OnCorrection(int worker, size_t index, Outcome outcome, Detail detail) override;
  void OnProperty(int worker, size_t index, Property property) override;
  void OnSuiteProperty(Property property) override;
  void OnDone(int worker) override;
  void OnLost(int worker, std::optional<ExitStatus> status) override;
  void OnLastOutput(int worker, std::string output) override {
    last_outputs_[worker] = std::move(output);
  }
  void OnWarning(const std::string& warning) override;
  void OnRefusal(const std::string& why) override;
  void OnNeedsOneWorker(const std::string& why) override;

  // The entry of a case that this launch is to run.
  std::optional<size_t> PlannedEntry(int worker, size_t index) const;
  // The launch is to end, though not before the cases of workers that share them out have.
  void EndAfter(absl::Duration patience);
  void Retire(int worker);
  bool AwaitsOtherWorkers() const;
  // The worker that will be first to take too long, or -1 for the framework as a whole, and when.
  std::pair<int, absl::Time> NextTimeout() const;
  // The worker that is furthest behind among those that are busy; -1 if none is.
  int BusyWorker() const;
  bool IsExplained(const ExitStatus& status) const;
  void Blame(const Fault& fault);
  void BlameWhatEndedIt();
  void RecordTallies();
  void RecordProcesses();
  void AbandonUncollected(size_t entry);
  double Elapsed(absl::Time time) const {
    return absl::ToDoubleSeconds(time - circumstances_.started);
  }

  // These are in launch_dealing.cc.
  std::vector<size_t> JoinWorkers(int worker, const std::vector<CaseName>& cases);
  // Does nothing before the first worker has collected.
  void EnterCollected(int worker);
  void NoteStartUpTime();
  void MarkUnfit(const std::string& why);
  // A crowded case takes the rest of its group along, and a crowded fixture its cases.
  void WidenCrowding();
  // Ends the case's turn. Returns `lack` if it is to be run again alone.
  std::string CrowdingThatExplains(size_t entry, double seconds, std::string lack);

  const Step& step_;
  const Expectations& expectations_;
  Inspector& inspector_;
  CaseResults& results_;
  const Circumstances& circumstances_;
  SchedulerCommands& commands_;
  Suite& suite_;
  WorkerDispatcher* dispatcher_;
  int lane_;
  bool is_follower_;

  absl::Time launched_ = circumstances_.now;
  std::optional<ExitStatus> exit_status_;
  bool host_ran_out_of_memory_ = false;
  std::optional<std::vector<CaseName>> collected_;  // Until they are entered.
  std::vector<size_t> index_of_entry_;
  bool asks_for_each_case_ = false;
  std::optional<Question> question_;
  int asker_ = 0;
  std::optional<size_t> promised_;
  bool knows_it_is_not_last_ = false;
  bool has_started_a_case_ = false;
  bool is_unfit_ = false;
  bool is_last_ = false;
  bool takes_no_more_cases_ = false;
  std::vector<std::pair<CaseName, Case>> crowded_fixtures_;
  std::map<int, Worker> workers_;
  std::optional<absl::flat_hash_set<size_t>> batch_;
  bool runs_skipped_cases_ = false;
  absl::btree_map<size_t, Tally> tallies_;
  int ranks_ = 0;
  int max_failures_ = 0;
  int failures_ = 0;
  bool shares_cases_ = false;
  bool saw_red_group_ = false;
  bool left_cases_out_ = false;
  std::map<int, std::string> last_outputs_;
  std::string stop_reason_;  // If the step was stopped before the launch could end.
  absl::Time last_event_ = circumstances_.now;
  std::optional<absl::Time> end_by_;
  std::vector<Fault> faults_;
  Summary summary_;
};

}  // namespace proctor
