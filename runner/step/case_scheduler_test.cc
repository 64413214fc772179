#include "runner/step/case_scheduler.h"

#include <gtest/gtest.h>

#include <csignal>
#include <random>

#include "runner/base/text.h"

namespace proctor {
namespace {

enum class Fate { kPass, kFail, kSkip, kCrash, kExitZero, kHang, kBreakDevice };

Outcome OutcomeOf(Fate fate) {
  if (fate == Fate::kPass) return Outcome::kPassed;
  if (fate == Fate::kSkip) return Outcome::kSkipped;
  return fate == Fate::kFail || fate == Fate::kBreakDevice ? Outcome::kFailed : Outcome::kError;
}

// Stands in for an adapter, its processes and the clock. Each try of a case draws a fate.
class FakeFramework {
 public:
  struct Shape {
    int cases = 1;
    int workers = 1;
    bool shares_cases = true;  // Else they are ranks, and each runs every case.
    int percent_of_trouble = 0;
    int stop_after_events = -1;
  };

  FakeFramework(const Shape& shape, uint32_t seed)
      : shape_(shape), random_(seed), fates_(shape.cases) {
    for (int i = 0; i < shape.cases; ++i) names_.push_back({.id = Cat("a.py::", i)});
  }

  Suite Run(const Step& step) {
    using enum SchedulerCommand::Kind;
    const std::unique_ptr<Expectations> expectations = Expectations::Create(step, "").value();
    CaseCosts costs;
    CaseScheduler scheduler(step, *expectations, {}, costs, now_);
    Suite suite;
    for (int commands = 0; commands < 10'000; ++commands) {
      scheduler.OnTime(now_);
      const SchedulerCommand command = scheduler.Next();
      if (command.kind == kLaunch) Launch(scheduler.events(0));
      if (command.kind == kWait) Advance(scheduler, command.until);
      if (command.kind == kKill) workers_[command.worker].is_stuck = true;
      if (command.kind != kFinish) continue;
      scheduler.MoveResultsTo(suite);
      return suite;
    }
    ADD_FAILURE() << "the scheduler does not end";
    return suite;
  }

  // Of each try that came to an end, or hung.
  const std::vector<Fate>& fates(int index) const { return fates_[index]; }
  int launches() const { return launches_; }

 private:
  struct Worker {
    size_t next = 0;
    std::optional<size_t> running;
    bool is_stuck = false;
    bool is_done = false;
  };

  void Launch(Events& events) {
    ++launches_;
    workers_.assign(shape_.workers, {});
    drawn_.assign(shape_.cases, std::nullopt);
    next_shared_ = 0;
    for (int id = 0; id < shape_.workers; ++id)
      plan_ = events.OnCollected(id, names_, shape_.shares_cases, 0);
  }

  void Advance(CaseScheduler& scheduler, absl::Time until) {
    if (events_++ == shape_.stop_after_events) return scheduler.OnStop("SIGTERM", true);
    const int first = random_() % shape_.workers;
    for (int i = 0; i < shape_.workers; ++i) {
      const int id = (first + i) % shape_.workers;
      if (!workers_[id].is_stuck && !workers_[id].is_done) return Move(scheduler.events(0), id);
    }
    if (std::ranges::all_of(workers_, &Worker::is_done)) return scheduler.OnExit(0, ExitStatus());
    ASSERT_NE(until, absl::InfiniteFuture()) << "it waits for ever";
    now_ = until;
  }

  void Move(Events& events, int id) {
    Worker& worker = workers_[id];
    size_t& next = shape_.shares_cases ? next_shared_ : worker.next;
    if (!worker.running && next == plan_.size()) {
      worker.is_done = true;
      return events.OnDone(id);
    }
    if (!worker.running) {
      worker.running = plan_[next++];
      worker.is_stuck = !events.OnStart(id, *worker.running);
      return events.OnPhase(id, Phase::kCall);
    }
    const Fate fate = Draw(*worker.running);
    worker.is_stuck = OutcomeOf(fate) == Outcome::kError;
    if (fate == Fate::kCrash) events.OnLost(id, ExitStatus(SIGSEGV));
    if (fate == Fate::kExitZero) events.OnLost(id, std::nullopt);
    if (worker.is_stuck) return;
    worker.running.reset();
    worker.is_stuck = !events.OnFinish(id, {.outcome = OutcomeOf(fate)},
                                       fate == Fate::kBreakDevice ? "illegal address" : "");
  }

  // All ranks meet the same.
  Fate Draw(size_t index) {
    if (!drawn_[index]) {
      const bool has_trouble = static_cast<int>(random_() % 100) < shape_.percent_of_trouble;
      fates_[index].push_back(
          *(drawn_[index] = has_trouble ? static_cast<Fate>(1 + random_() % 6) : Fate::kPass));
    }
    return *drawn_[index];
  }

  Shape shape_;
  std::minstd_rand random_;
  std::vector<CaseName> names_;
  std::vector<std::vector<Fate>> fates_;
  std::vector<std::optional<Fate>> drawn_;
  std::vector<Worker> workers_;
  std::vector<size_t> plan_;
  size_t next_shared_ = 0;
  absl::Time now_;
  int events_ = 0;
  int launches_ = 0;
};

// The outcome that a case must have after these tries.
Outcome Expected(const std::vector<Fate>& fates) {
  const Outcome last = OutcomeOf(fates.back());
  return last == Outcome::kSkipped && fates.size() > 1 ? OutcomeOf(fates[fates.size() - 2]) : last;
}

TEST(CaseSchedulerTest, ReportsEachCaseOnceUnderAnyScheduleOfFaults) {
  int restarted = 0, stopped = 0;
  for (uint32_t seed = 1; seed <= 100'000; ++seed) {
    uint64_t bits = seed * 0x9E3779B97F4A7C15;
    const auto below = [&](int limit) {
      return static_cast<int>((bits = bits * 6364136223846793005 + 1) >> 33) % limit;
    };
    const FakeFramework::Shape shape{.cases = 1 + below(8),
                                     .workers = 1 + below(4),
                                     .shares_cases = below(3) > 0,
                                     .percent_of_trouble = 20 * below(4),
                                     .stop_after_events = below(10) == 0 ? below(20) : -1};
    const Step step{.spec = {.label = "//:s",
                             .framework = FrameworkNamed("pytest"),
                             .case_timeout = 5,
                             .retries = below(3),
                             .isolate = below(5) == 0}};
    FakeFramework framework(shape, seed);
    Suite suite = framework.Run(step);
    const bool is_red = std::ranges::any_of(suite.cases, IsRed, &Case::outcome);
    const bool was_stopped = std::ranges::any_of(
        suite.cases, [](const Case& result) { return Contains(result.detail.message, "SIGTERM"); });
    ASSERT_TRUE(is_red || !was_stopped) << "seed " << seed;
    if (was_stopped)
      std::erase_if(suite.cases, [](const Case& result) { return result.id == "//:s"; });
    ASSERT_EQ(suite.cases.size(), shape.cases) << "seed " << seed;
    for (int i = 0; i < shape.cases; ++i) {
      const Case& result = suite.cases[i];
      const std::vector<Fate>& fates = framework.fates(i);
      ASSERT_EQ(result.id, Cat("a.py::", i)) << "seed " << seed;
      // A rank may run ahead of a fault, and its try is then made again.
      if (shape.stop_after_events >= 0 || (!shape.shares_cases && shape.workers > 1)) {
        const auto is_its = [&](Fate fate) { return OutcomeOf(fate) == result.outcome; };
        ASSERT_TRUE(std::ranges::any_of(fates, is_its) ||
                    (shape.stop_after_events >= 0 && IsRed(result.outcome)))
            << "seed " << seed << ", case " << i;
        continue;
      }
      ASSERT_FALSE(fates.empty()) << "seed " << seed << ", case " << i;
      ASSERT_EQ(result.outcome, Expected(fates)) << "seed " << seed << ", case " << i;
      const size_t tries = IsRed(OutcomeOf(fates.back())) ? step.spec.retries + 1 : fates.size();
      ASSERT_EQ(fates.size(), tries) << "seed " << seed << ", case " << i;
    }
    restarted += framework.launches() > 1;
    stopped += was_stopped;
  }
  EXPECT_GT(restarted, 30'000);
  EXPECT_GT(stopped, 3'000);
}

}  // namespace
}  // namespace proctor
