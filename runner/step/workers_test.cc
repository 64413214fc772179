#include <gtest/gtest.h>

#include <csignal>
#include <random>
#include <set>

#include "runner/base/text.h"
#include "runner/step/case_scheduler.h"

namespace proctor {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;

enum class Trouble { kNone, kFail, kCrash, kHang, kBreakDevice, kNeedsToBeAlone };

struct ModelCase {
  double seconds = 1;
  uint64_t memory = 0;
  Trouble trouble = Trouble::kNone;
  std::string file = "a.py";
  std::string group;
  std::string function;       // Of which it is one set of parameters.
  double set_up_seconds = 0;  // Once in each process that enters its file.
};

// Stands in for the adapters of a step's workers, their processes, the device and the clock.
class WorkerModel {
 public:
  struct Shape {
    WorkerSettings workers;
    bool asks_for_each_case = true;
    double seconds_to_start = 0.01;
    int cores = 64;
    int unfit_launches = 0;  // Of those beside another, the first so many crash as they start.
    double stop_at = 1e9;
  };

  WorkerModel(std::vector<ModelCase> cases, const Shape& shape)
      : cases_(std::move(cases)), shape_(shape) {
    for (const ModelCase& each : cases_) {
      const std::string name =
          each.function.empty() ? Cat(names_.size()) : Cat(each.function, "[", names_.size(), "]");
      names_.push_back({.id = Cat(each.file, "::", name), .group = each.group});
    }
  }

  // A later run knows what the earlier ones learnt.
  Suite Run(const Step& step) {
    using enum SchedulerCommand::Kind;
    const std::unique_ptr<Expectations> expectations = Expectations::Create(step, "").value();
    now_ = 0, launches = 0, set_ups = 0, most_memory = 0;
    tries.assign(cases_.size(), 0);
    processes_.assign(shape_.workers.most, {});
    CaseScheduler scheduler(step, *expectations, shape_.workers, costs_, TimeOf(0));
    scheduler.OnAllowance({.cores = shape_.cores});
    Suite suite;
    for (int commands = 0; commands < 1'000'000; ++commands) {
      scheduler.OnTime(TimeOf(now_));
      const SchedulerCommand command = scheduler.Next();
      Process& process = processes_[command.lane];
      if (command.kind == kLaunch) Launch(process, *command.value != 0);
      if (command.kind == kEndLaunch) process = {};
      if (command.kind == kAnswer)
        TakeAnswer(scheduler.events(command.lane), process, command.value);
      if (command.kind == kWait && !Advance(scheduler, command.until)) break;
      if (command.kind != kFinish) continue;
      scheduler.MoveResultsTo(suite);
      return suite;
    }
    ADD_FAILURE() << "the scheduler does not end";
    return suite;
  }

  double seconds() const { return now_; }
  std::vector<int> tries;
  int launches = 0;
  int set_ups = 0;
  uint64_t most_memory = 0;

 private:
  enum class Stage { kNone, kStarting, kUnfit, kAsksNext, kAsksTurn, kInCase, kExiting };
  struct Process {
    Stage stage = Stage::kNone;
    double due = 1e18;
    size_t index = 0;
    std::deque<size_t> plan;
    double case_seconds = 0;
    std::set<std::string> files;
  };

  static absl::Time TimeOf(double seconds) { return absl::UnixEpoch() + absl::Seconds(seconds); }

  void Launch(Process& process, bool is_follower) {
    ++launches;
    const bool is_unfit = is_follower && shape_.unfit_launches-- > 0;
    process = {is_unfit ? Stage::kUnfit : Stage::kStarting, now_ + shape_.seconds_to_start};
  }

  bool Advance(CaseScheduler& scheduler, absl::Time until) {
    const auto next = std::ranges::min_element(processes_, {}, &Process::due);
    const double limit = absl::ToDoubleSeconds(until - absl::UnixEpoch()) + 1e-6;
    if (std::min(next->due, limit) >= 1e18) return false;
    now_ = std::max(now_, std::min({next->due, limit, shape_.stop_at}));
    scheduler.OnTime(TimeOf(now_));
    if (now_ >= shape_.stop_at) scheduler.OnStop("SIGTERM", true);
    if (now_ >= next->due) Move(scheduler, static_cast<int>(next - processes_.begin()), *next);
    return true;
  }

  void Move(CaseScheduler& scheduler, int lane, Process& process) {
    Events& events = scheduler.events(lane);
    process.due = 1e18;
    if (process.stage == Stage::kUnfit) return scheduler.OnExit(lane, ExitStatus(SIGSEGV));
    if (process.stage == Stage::kExiting) return scheduler.OnExit(lane, ExitStatus());
    if (process.stage == Stage::kStarting) {
      if (shape_.asks_for_each_case) events.OnAsksForEachCase();
      const std::vector<size_t> plan = events.OnCollected(0, names_, false, 0);
      process.plan.assign(plan.begin(), plan.end());
    } else if (cases_[process.index].trouble == Trouble::kCrash) {
      return scheduler.OnExit(lane, ExitStatus(SIGSEGV));
    } else if (!Finish(events, cases_[process.index], process.case_seconds)) {
      return;
    }
    process.stage = Stage::kAsksNext;
    if (shape_.asks_for_each_case) return events.OnQuestion(0, Question::kNextCase);
    if (process.plan.empty()) return TakeAnswer(events, process, std::nullopt);
    process.index = process.plan.front();
    process.plan.pop_front();
    Start(events, process);
  }

  bool Finish(Events& events, const ModelCase& finished, double seconds) {
    Case result{.seconds = seconds};
    const bool has_company =
        std::ranges::count(processes_, Stage::kNone, &Process::stage) + 1 < std::ssize(processes_);
    // An assertion may speak of memory too.
    if (finished.trouble == Trouble::kFail) result.exception = "AssertionError: out of memory";
    if (finished.trouble == Trouble::kNeedsToBeAlone && has_company)
      result.exception = "OutOfMemoryError: CUDA out of memory";
    if (!result.exception.empty()) result.outcome = Outcome::kFailed;
    if (finished.memory > 0) events.OnDeviceMemory(finished.memory, 0);
    return events.OnFinish(0, result, finished.trouble == Trouble::kBreakDevice ? "fault" : "");
  }

  void TakeAnswer(Events& events, Process& process, std::optional<size_t> answer) {
    if (!answer) {
      events.OnDone(0);
      process = {Stage::kExiting, now_};
    } else if (process.stage == Stage::kAsksNext) {
      process.stage = Stage::kAsksTurn;
      process.index = *answer;
      events.OnQuestion(0, Question::kTurn);
    } else {
      Start(events, process);
    }
  }

  void Start(Events& events, Process& process) {
    const ModelCase& started = cases_[process.index];
    ++tries[process.index];
    process.stage = Stage::kInCase;
    const bool sets_up = started.set_up_seconds > 0 && process.files.insert(started.file).second;
    set_ups += sets_up;
    process.case_seconds = started.seconds + (sets_up ? started.set_up_seconds : 0);
    process.due = started.trouble == Trouble::kHang ? 1e18 : now_ + process.case_seconds;
    events.OnStart(0, process.index);
    events.OnPhase(0, Phase::kCall);
    uint64_t memory = 0;
    for (const Process& each : processes_)
      memory += each.stage == Stage::kInCase ? cases_[each.index].memory : 0;
    most_memory = std::max(most_memory, memory);
  }

  std::vector<ModelCase> cases_;
  Shape shape_;
  std::vector<CaseName> names_;
  CaseCosts costs_;
  std::vector<Process> processes_;
  double now_ = 0;
};

Step PytestStep(double case_timeout = 0, int retries = 0, bool isolate = false) {
  return {.spec = {.label = "//:s",
                   .framework = FrameworkNamed("pytest"),
                   .case_timeout = case_timeout,
                   .retries = retries,
                   .isolate = isolate}};
}

Outcome TrueOutcome(Trouble trouble) {
  if (trouble == Trouble::kNone || trouble == Trouble::kNeedsToBeAlone) return Outcome::kPassed;
  return trouble == Trouble::kCrash || trouble == Trouble::kHang ? Outcome::kError
                                                                 : Outcome::kFailed;
}

TEST(WorkersTest, EachCaseHasItsTrueOutcomeOnceUnderAnyScheduleOfFaults) {
  int rerun_alone = 0;
  for (uint32_t seed = 1; seed <= 10'000; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    std::vector<ModelCase> cases(1 + below(12));
    const int percent_of_trouble = 25 * below(4);
    for (ModelCase& each : cases) {
      each = {.seconds = 0.01 * (1 + below(20)), .group = below(5) == 0 ? "g" : ""};
      if (below(100) < percent_of_trouble) each.trouble = static_cast<Trouble>(1 + below(5));
    }
    const WorkerModel::Shape shape{.workers = {.most = 2 + below(4), .is_auto = below(3) == 0},
                                   .asks_for_each_case = below(3) > 0,
                                   .cores = 1 + below(4),
                                   .unfit_launches = below(4) == 0 ? below(4) : 0,
                                   .stop_at = below(10) == 0 ? 0.02 + 0.01 * below(50) : 1e9};
    const Step step = PytestStep(0.3, below(2), below(5) == 0);
    WorkerModel model(cases, shape);
    Suite suite = model.Run(step);
    const bool was_stopped = model.seconds() >= shape.stop_at;
    if (was_stopped) std::erase_if(suite.cases, [](const Case& each) { return each.id == "//:s"; });
    ASSERT_EQ(suite.cases.size(), cases.size()) << "seed " << seed;
    const bool group_needs_room = std::ranges::any_of(cases, [](const ModelCase& each) {
      return !each.group.empty() &&
             (each.trouble == Trouble::kHang || each.trouble == Trouble::kNeedsToBeAlone);
    });
    for (size_t i = 0; i < cases.size(); ++i) {
      SCOPED_TRACE(Cat("seed ", seed, ", case ", i));
      const Case& result = suite.cases[i];
      const Trouble trouble = cases[i].trouble;
      ASSERT_EQ(result.id, Cat("a.py::", i));
      if (was_stopped && IsRed(result.outcome)) continue;
      ASSERT_EQ(result.outcome, TrueOutcome(trouble));
      ASSERT_FALSE(result.flaky());
      rerun_alone += !result.properties.empty();
      if (trouble == Trouble::kHang || trouble == Trouble::kNeedsToBeAlone) continue;
      // It runs again with a case of its group that does.
      if (trouble == Trouble::kNone && !cases[i].group.empty() && group_needs_room) continue;
      ASSERT_TRUE(result.properties.empty());
      ASSERT_EQ(model.tries[i], trouble == Trouble::kNone ? 1 : 1 + step.spec.retries);
    }
  }
  EXPECT_GT(rerun_alone, 3'000);
}

TEST(WorkersTest, UnevenCasesEndNearTheLowerBoundOnceTheirTimesAreKnown) {
  for (uint32_t seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<ModelCase> cases(40 + random() % 100);
    double total = 0, longest = 0;
    for (ModelCase& each : cases) {
      const double draw = 0.001 * static_cast<double>(1 + random() % 1000);
      each.seconds = seed % 2 == 0 ? 10 * draw : 1 / (draw + 0.05);
      total += each.seconds;
      longest = std::max(longest, each.seconds);
    }
    WorkerModel model(cases, {.workers = {.most = 8}, .asks_for_each_case = seed % 4 < 2});
    model.Run(PytestStep());
    model.Run(PytestStep());
    EXPECT_LT(model.seconds(), 1.10 * std::max(total / 8, longest)) << "seed " << seed;
  }
}

TEST(WorkersTest, NeighboursStayTogether) {
  std::vector<ModelCase> cases;
  for (int i = 0; i < 400; ++i) cases.push_back({.file = Cat(i / 50, ".py")});
  WorkerModel model(cases, {.workers = {.most = 4}});
  for (int run = 0; run < 2; ++run) {
    int files_entered = 0;
    for (const ProcessFacts& process : model.Run(PytestStep()).step.processes) {
      int file = -1;
      for (const uint32_t each : process.cases)
        files_entered += std::exchange(file, static_cast<int>(each / 50)) != file;
    }
    EXPECT_GE(files_entered, 8);
    EXPECT_LE(files_entered, 12);
  }
}

TEST(WorkersTest, ASmallFileOfSlowCasesIsBegunEarlyThoughNothingIsKnown) {
  std::vector<ModelCase> cases;
  for (int file = 0; file < 8; ++file) {
    cases.insert(cases.end(), file == 3 ? 4 : 100,
                 {.seconds = file == 3 ? 8 : 0.1, .file = Cat(file, ".py")});
  }
  WorkerModel model(cases, {.workers = {.most = 8}});
  model.Run(PytestStep());
  EXPECT_LT(model.seconds(), 1.15 * (32 + 70) / 8);
}

TEST(WorkersTest, EachFileIsBegunBeforeALargeOneIsShared) {
  std::vector<ModelCase> cases;
  for (int file = 0; file < 8; ++file)
    cases.insert(cases.end(), file < 2 ? 200 : 5, {.file = Cat(file, ".py")});
  std::set<std::string> begun;
  WorkerModel model(cases, {.workers = {.most = 8}});
  for (const ProcessFacts& process : model.Run(PytestStep()).step.processes)
    begun.insert(cases[process.cases.at(0)].file);
  EXPECT_EQ(begun.size(), 8);
}

TEST(WorkersTest, ASlowFunctionAtTheEndOfAFileIsTriedEarly) {
  std::vector<ModelCase> cases(400, {.seconds = 0.2, .function = "quick"});
  cases.insert(cases.end(), 2, {.seconds = 6, .function = "slow"});
  WorkerModel model(cases, {.workers = {.most = 4}});
  model.Run(PytestStep());
  EXPECT_LT(model.seconds(), 1.03 * (80 + 12) / 4);
}

TEST(WorkersTest, ACaseWithNoParametersKeepsItsPlaceInItsFile) {
  std::vector<ModelCase> cases(6, {.seconds = 0.1, .function = "op"});
  cases.push_back({.seconds = 0.1});
  cases.insert(cases.end(), 7, {.seconds = 1, .file = "b.py"});
  WorkerModel model(cases, {.workers = {.most = 2}});
  std::vector<uint32_t> ran = model.Run(PytestStep()).step.processes.at(0).cases;
  std::erase_if(ran, [](uint32_t index) { return index > 6; });
  EXPECT_GT(ran.size(), 2);
  EXPECT_TRUE(std::ranges::is_sorted(ran));
}

TEST(WorkersTest, AutoGoesOnStartingWorkersThoughTheFirstCasesToEndWereSkips) {
  std::vector<ModelCase> cases(400, {.seconds = 3});
  std::fill_n(cases.begin(), 20, ModelCase{.seconds = 0.0001});
  WorkerModel model(cases, {.workers = {.most = 8, .is_auto = true}, .seconds_to_start = 0.5});
  const std::vector<ProcessFacts> processes = model.Run(PytestStep()).step.processes;
  ASSERT_EQ(processes.size(), 8);
  EXPECT_LT(std::ranges::max(processes, {}, &ProcessFacts::started).started, 1);
}

TEST(WorkersTest, ACaseThatPaidForItsFilesSetUpDoesNotSpreadTheFile) {
  std::vector<ModelCase> cases;
  for (int file = 0; file < 12; ++file) {
    cases.insert(cases.end(), 20 + 4 * file,
                 {.seconds = 0.2, .file = Cat(file, ".py"), .set_up_seconds = 4.0 * (file % 2)});
  }
  WorkerModel model(cases, {.workers = {.most = 8}});
  for (int run = 0; run < 4; ++run) model.Run(PytestStep());
  EXPECT_LE(model.set_ups, 18);
}

TEST(WorkersTest, AutoOpensOneContextAfterAnother) {
  WorkerModel model(std::vector<ModelCase>(64, {.seconds = 1}),
                    {.workers = {.most = 8, .is_auto = true, .has_device = true}});
  const std::vector<ProcessFacts> processes = model.Run(PytestStep()).step.processes;
  ASSERT_EQ(processes.size(), 8);
  for (size_t i = 1; i < processes.size(); ++i)
    EXPECT_GT(processes[i].started - processes[i - 1].started, 0.1);
}

TEST(WorkersTest, AutoDoesNotWaitUntilManyFilesForADeviceAreCollected) {
  for (const auto& [has_device, files, starts_early] :
       {std::tuple(true, 12, true), {true, 3, false}, {false, 12, false}}) {
    const Step step = PytestStep();
    const std::unique_ptr<Expectations> expectations = Expectations::Create(step, "").value();
    CaseCosts costs;
    CaseScheduler scheduler(step, *expectations,
                            {.most = 8, .is_auto = true, .has_device = has_device}, costs,
                            absl::UnixEpoch());
    scheduler.OnAllowance({.cores = 8});
    ASSERT_EQ(scheduler.Next().kind, SchedulerCommand::Kind::kLaunch);
    scheduler.OnWarmProcess(absl::UnixEpoch());
    scheduler.OnTime(absl::UnixEpoch() + absl::Seconds(1));
    for (int file = 0; file < files; ++file)
      scheduler.events(0).OnFile(0, {.id = Cat(file, ".py")});
    EXPECT_EQ(scheduler.Next().kind == SchedulerCommand::Kind::kLaunch, starts_early) << files;
  }
}

TEST(WorkersTest, AutoKeepsTheOrderOfCasesThatNeedOneWorker) {
  WorkerModel model({{.seconds = 0.01}, {.seconds = 0.2}, {.seconds = 0.06}},
                    {.workers = {.most = 4, .is_auto = true}, .seconds_to_start = 0.5});
  model.Run(PytestStep());
  EXPECT_EQ(model.Run(PytestStep()).step.processes.at(0).cases, (std::vector<uint32_t>{0, 1, 2}));
}

TEST(WorkersTest, LearntPeaksKeepWithinTheLease) {
  std::vector<ModelCase> cases(200, {.memory = kGiB / 8});
  for (size_t i = 0; i < cases.size(); i += 5) cases[i].memory = 12 * kGiB;
  cases[7].memory = 60 * kGiB;
  WorkerModel model(cases,
                    {.workers = {.most = 8, .has_device = true, .device_memory = 64 * kGiB}});
  model.Run(PytestStep());
  EXPECT_GT(model.most_memory, 64 * kGiB);
  model.Run(PytestStep());
  EXPECT_LE(model.most_memory, 64 * kGiB);
  EXPECT_LT(model.seconds(), 1.25 * 200 / 8);
}

TEST(WorkersTest, AutoStartsWorkersOnlyForWorkThatRepaysThem) {
  const WorkerModel::Shape shape{
      .workers = {.most = 16, .is_auto = true}, .seconds_to_start = 0.2, .cores = 6};
  WorkerModel quick(std::vector<ModelCase>(20, {.seconds = 0.001}), shape);
  WorkerModel slow(std::vector<ModelCase>(60, {.seconds = 1}), shape);
  for (int run = 0; run < 2; ++run) {
    quick.Run(PytestStep());
    slow.Run(PytestStep());
    EXPECT_EQ(quick.launches, 1);
    EXPECT_EQ(slow.launches, 6);
    EXPECT_LT(slow.seconds(), 11);
  }
}

TEST(WorkersTest, StepsShareTheCoresByWhatTheyCanUse) {
  const auto wants = [](uint32_t workers) { return Demand{.workers = workers, .is_fixed = false}; };
  EXPECT_EQ(FairCores(16, wants(16), {}), 16);
  EXPECT_EQ(FairCores(16, wants(16), std::vector{wants(16)}), 8);
  EXPECT_EQ(FairCores(16, wants(16), std::vector{wants(2), wants(16)}), 7);
  EXPECT_EQ(FairCores(16, wants(16), std::vector{Demand{.workers = 12}}), 4);
  EXPECT_EQ(FairCores(2, wants(2), std::vector(5, Demand())), 1);
}

}  // namespace
}  // namespace proctor
