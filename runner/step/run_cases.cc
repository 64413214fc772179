#include "runner/step/run_cases.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/hash.h"
#include "runner/base/status.h"
#include "runner/framework/warm_process.h"
#include "runner/process/inspect.h"
#include "runner/step/case_scheduler.h"

namespace proctor {
namespace {

constexpr absl::Duration kBetweenLooksAtMemory = absl::Milliseconds(200);

// The number is the format's version.
fs::path PathOfCosts(const Step& step, const Invocation& invocation) {
  const RunSettings& settings = step.settings;
  const fs::path& root = settings.source_root.empty() ? settings.workspace : settings.source_root;
  const std::string key = Cat(root.native(), "\n", step.spec.label, "\n", step.platform.name, "\n",
                              settings.shard_index);
  return fs::path(ValueOf(invocation.environment, "PROCTOR_CACHE")) / "case-costs-1" / HexHash(key);
}

// Carries out the scheduler's commands, and tells it what happens.
class CaseRun {
 public:
  CaseRun(const Step& step, Invocation invocation, WorkerSetup& setup, CaseScheduler& scheduler,
          HostShare& host, Supervisor& supervisor)
      : step_(step),
        invocation_(std::move(invocation)),
        setup_(setup),
        scheduler_(scheduler),
        host_(host),
        supervisor_(supervisor),
        lanes_(setup_.settings().most),
        display_(supervisor, has_workers(), step.settings.progress_file, absl::Now()) {}

  // Before the workers' folders go.
  ~CaseRun() {
    if (has_workers() || invocation_.warm_process) supervisor_.KillProcesses();
  }

  void Run() {
    do {
      scheduler_.OnTime(absl::Now());
    } while (CarryOut(scheduler_.Next()));
    display_.Show(scheduler_.progress(), absl::Now());
  }

  absl::Status CompleteOwnReport(const std::vector<Case>& cases) {
    const std::unique_ptr<Adapter>& first = lanes_.front().adapter;
    return first ? first->CompleteOwnReport(cases, scheduler_.took_one_whole_launch())
                 : absl::OkStatus();
  }

 private:
  struct Lane {
    std::unique_ptr<Supervisor> branch;  // If the step has several workers.
    std::unique_ptr<Adapter> adapter;
    bool is_running = false;
    uint64_t kills_at_launch = 0;
  };

  bool has_workers() const { return lanes_.size() > 1; }
  WarmProcess* warm() const { return invocation_.warm_process.get(); }

  // Returns false after the last.
  bool CarryOut(const SchedulerCommand& command) {
    using enum SchedulerCommand::Kind;
    Lane& lane = lanes_[command.lane];
    // An adapter that waits by itself may take the signal that would have woken us.
    may_have_news_ |= command.kind != kWait && command.kind != kAnswer && command.kind != kLog;
    if (command.kind == kLaunch) {
      if (const absl::Status begun = Launch(command.lane, *command.value != 0); !begun.ok())
        scheduler_.events(command.lane).OnRefusal(MessageOf(begun));
    } else if (command.kind == kWait) {
      Wait(command.until);
    } else if (command.kind == kLog) {
      supervisor_.Say(command.line);
    } else if (command.kind == kAnswer) {
      lane.adapter->Answer(command.worker, command.value);
    } else if (command.kind == kKill) {
      lane.adapter->Kill(command.worker);
    } else if (command.kind == kDumpStacks && lane.is_running) {
      lane.adapter->DumpStacks(command.worker);
    } else if (command.kind == kEndLaunch && lane.is_running) {
      End(lane);
    }
    return command.kind != kFinish;
  }

  absl::Status Launch(int index, bool is_follower) {
    Lane& lane = lanes_[index];
    if (!lane.adapter) {
      Invocation own = invocation_;
      RETURN_IF_ERROR(setup_.Specialise(index, own));
      if (has_workers()) {
        ASSIGN_OR_RETURN(lane.branch, supervisor_.Branch(Cat("[", index, "] ")));
      }
      const AdapterMaker make = AdapterMakers().at(step_.spec.framework->name);
      ASSIGN_OR_RETURN(lane.adapter,
                       make(std::move(own), lane.branch ? *lane.branch : supervisor_));
    }
    if (lane.branch) {
      lane.branch->set_quiet(is_follower);
      lane.kills_at_launch = OutOfMemoryKills();
    }
    lane.is_running = true;
    return lane.adapter->Begin(scheduler_.events(index));
  }

  void End(Lane& lane) {
    lane.adapter->End();
    lane.is_running = false;
    // The next round finds the device and the ports free.
    if (has_workers() && std::ranges::none_of(lanes_, &Lane::is_running))
      supervisor_.KillProcesses(warm() != nullptr ? warm()->pid() : 0);
  }

  void Wait(absl::Time until) {
    std::vector<int> fds = warm() != nullptr ? warm()->fds() : std::vector<int>();
    for (const Lane& lane : lanes_) {
      if (!lane.is_running) continue;
      std::ranges::copy(lane.adapter->fds(), std::back_inserter(fds));
      if (lane.branch) fds.push_back(lane.branch->reading_fd());
    }
    if (has_workers()) host_.Publish(scheduler_.demand());
    supervisor_.Wait(fds, std::exchange(may_have_news_, false) ? absl::InfinitePast()
                                                               : std::min(until, display_.due()));
    const absl::Time now = absl::Now();
    scheduler_.OnTime(now);
    if (warm() != nullptr) warm()->Read();
    if (warm() != nullptr && warm()->is_ready()) scheduler_.OnWarmProcess(warm()->ready_since());
    if (has_workers()) supervisor_.ReadOutput();
    for (int index = 0; index < std::ssize(lanes_); ++index) Read(index);
    if (std::string reason = supervisor_.StopReason(); !reason.empty())
      scheduler_.OnStop(std::move(reason), supervisor_.interrupted());
    if (has_workers()) TellAllowance(now);
    if (now >= display_.due()) display_.Show(scheduler_.progress(), now);
  }

  void Read(int index) {
    Lane& lane = lanes_[index];
    if (!lane.is_running) return;
    lane.adapter->Read();
    if (const std::optional<ExitStatus> status = lane.adapter->exit_status()) {
      const bool was_killed_for_memory =
          lane.branch && status->signal() == SIGKILL && OutOfMemoryKills() > lane.kills_at_launch;
      scheduler_.OnExit(index, *status, was_killed_for_memory);
    }
  }

  void TellAllowance(absl::Time now) {
    if (setup_.settings().is_auto && now >= memory_due_) {
      memory_due_ = now + kBetweenLooksAtMemory;
      uint64_t starting = 0;
      for (const Lane& lane : lanes_) {
        const uint64_t size = lane.is_running ? OwnMemoryOf(lane.branch->leader()) : 0;
        largest_process_ = std::max(largest_process_, size);
        starting += lane.is_running ? largest_process_ - size : 0;
      }
      // Cases take more than a process that has only begun.
      const uint64_t available = AvailableHostMemory();
      most_processes_ = std::ranges::count_if(lanes_, &Lane::is_running) +
                        (available - std::min(available, starting)) / (2 * largest_process_);
    }
    host_.Publish(scheduler_.demand());
    Allowance allowance = host_.Allow(now);
    allowance.processes = static_cast<int>(std::min<uint64_t>(most_processes_, lanes_.size()));
    scheduler_.OnAllowance(allowance);
  }

  const Step& step_;
  Invocation invocation_;
  WorkerSetup& setup_;
  CaseScheduler& scheduler_;
  HostShare& host_;
  Supervisor& supervisor_;
  std::vector<Lane> lanes_;
  ProgressDisplay display_;
  bool may_have_news_ = false;
  absl::Time memory_due_;
  uint64_t largest_process_ = 16 << 20;
  uint64_t most_processes_ = -1;
};

}  // namespace

absl::Status RunCases(const Step& step, Expectations& expectations, Invocation invocation,
                      WorkerSetup setup, HostShare& host, Supervisor& supervisor, Suite& suite) {
  const bool has_workers = setup.settings().most > 1;
  // A launcher has to start its processes itself.
  if (step.spec.framework->is_python() && invocation.launcher.empty() && !invocation.interactive) {
    ASSIGN_OR_RETURN(invocation.warm_process, WarmProcess::Create());
    invocation.needs_many_launches = has_workers || step.spec.isolate || !step.spec.preload.empty();
  }
  CaseCosts costs;
  const fs::path costs_path = PathOfCosts(step, invocation);
  if (has_workers) {
    costs.Load(costs_path);
    costs.AddTimes(ValueOf(step.settings.caller, "PROCTOR_CASE_TIMES"), step.spec.label);
    if (!setup.settings().has_device)
      host.AssumeFirstDevice(DeviceSettingsOf(step.platform), invocation.environment);
  }
  CaseScheduler scheduler(step, expectations, setup.settings(), costs, *suite.started);
  std::optional<CaseRun> run(std::in_place, step, invocation, setup, scheduler, host, supervisor);
  run->Run();
  if (const std::string& why = scheduler.why_one_worker(); !why.empty()) {
    ASSIGN_OR_RETURN(WorkerSetup one, setup.WithOneWorker(why));
    run.reset();
    host.Publish({});
    supervisor.Say(Cat("[WORKERS] Starting again with one worker, since ", why));
    return RunCases(step, expectations, std::move(invocation), std::move(one), host, supervisor,
                    suite);
  }
  if (has_workers) costs.Save(costs_path);
  scheduler.MoveResultsTo(suite);
  return run->CompleteOwnReport(suite.cases);
}

}  // namespace proctor
