#include "runner/benchmark/gate.h"

#include <algorithm>
#include <random>

#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/benchmark/benchmark_set.h"
#include "runner/benchmark/timed_command.h"
#include "runner/benchmark/tolerances.h"
#include "runner/benchmark/verdict_table.h"
#include "runner/junit/writer.h"
#include "runner/platform/percentage.h"
#include "runner/report/wording.h"
#include "runner/step/benchmark_step.h"
#include "runner/step/expectations.h"
#include "runner/step/run_step.h"

namespace proctor {
namespace {

// More would hardly narrow an interval.
constexpr size_t kMostRounds = 1000;
constexpr absl::Duration kProgressInterval = absl::Seconds(10);
constexpr char kMakeRunsShorter[] =
    ", or make each run shorter, as with --benchmark_min_time=0.02 for Google Benchmark or "
    "--benchmark-max-time=0.02 for pytest-benchmark";

class Gate {
 public:
  Gate(const GateOptions& options, const Step& step, Expectations& expectations,
       const Environment& environment, Supervisor& supervisor)
      : step_(step),
        supervisor_(supervisor),
        budget_(absl::Seconds(options.budget_seconds)),
        throttling_(environment),
        commands_{{{"reference", options.reference, ValueOf(environment, kResultVariable),
                    supervisor, throttling_},
                   {"candidate", options.candidate, ValueOf(environment, kResultVariable),
                    supervisor, throttling_}}},
        benchmarks_(step.spec.label, [&](std::span<const std::string> ids) {
          return TolerancesInStep(step, expectations, ids, *ParsePercentage(options.tolerance));
        }) {}

  Suite Run() {
    const absl::Time began = absl::Now();
    const absl::Status status = RunRounds();
    const double seconds = absl::ToDoubleSeconds(absl::Now() - began);
    Suite suite{.name = step_.spec.label, .cases = benchmarks_.Cases()};
    for (Case& result : suite.cases) result.seconds = seconds / suite.cases.size();
    const std::string spent = Cat(Count(benchmarks_.rounds(), "round"), " in ", Elapsed(seconds));
    if (!suite.cases.empty()) supervisor_.Say(Cat(VerdictTable(suite.cases), spent));
    if (!status.ok()) {
      if (!Trim(last_output_).empty()) supervisor_.Say(Trim(last_output_));
      suite.cases.push_back(StepCase(step_.spec, "command", Outcome::kError,
                                     {"no-result", MessageOf(status), last_output_}));
    } else if (const std::string why = WhyTooLittleWasDecided(spent); !why.empty()) {
      suite.cases.push_back(
          StepCase(step_.spec, "verdict", Outcome::kFailed, {"decided-too-little", why}));
    }
    if (std::string warning = throttling_.Warning(); !warning.empty())
      suite.step.warnings.push_back(std::move(warning));
    return suite;
  }

 private:
  absl::Status RunRounds() {
    const absl::Time began = absl::Now();
    // The rest of the step's time is for a round that takes longer than the others.
    const absl::Duration allowed = std::min(budget_, (supervisor_.deadline() - began) * 0.9);
    is_cut_short_ = allowed < budget_;
    for (TimedCommand& command : commands_) {
      const absl::Status status = command.WarmUp(budget_);
      last_output_ = command.output();
      RETURN_IF_ERROR(status);
    }
    absl::Time told = began;
    const absl::Time warm = absl::Now();
    while (true) {
      RETURN_IF_ERROR(RunRound());
      const absl::Time now = absl::Now();
      const size_t open = benchmarks_.CountOf(SpeedVerdict::kUndecided);
      const size_t rounds = benchmarks_.rounds();
      if (open == 0 || rounds == kMostRounds || now + (now - warm) / rounds > began + allowed)
        return absl::OkStatus();
      if (now - told < kProgressInterval) continue;
      supervisor_.Say(Cat("[ROUND] ", rounds, ": ", Count(open, "benchmark"), " to decide"));
      told = now;
    }
  }

  absl::Status RunRound() {
    std::array<std::vector<Figure>, 2> figures;
    const unsigned first = coin_() % 2;
    for (const unsigned side : {first, 1 - first}) {
      absl::StatusOr<std::vector<Figure>> measured = commands_[side].Measure(budget_);
      last_output_ = commands_[side].output();
      ASSIGN_OR_RETURN(figures[side], std::move(measured));
    }
    if (const bool has_reference = commands_[0].writes_figures();
        has_reference != commands_[1].writes_figures()) {
      last_output_ = commands_[has_reference].output();
      return Error("the ", has_reference ? "candidate" : "reference",
                   " wrote no result file, and the other command did");
    }
    TakeLongerNames(figures[0], figures[1]);
    TakeLongerNames(figures[1], figures[0]);
    benchmarks_.AddRound(figures[0], figures[1]);
    return absl::OkStatus();
  }

  // Empty if enough was.
  std::string WhyTooLittleWasDecided(const std::string& spent) const {
    const char* time = is_cut_short_ ? "the step's `timeout`" : "`budget`";
    if (!benchmarks_.DecidedNothing()) {
      const std::string name = benchmarks_.SlowerWithTooFewRounds();
      if (name.empty()) return "";
      return Cat(name, " looks slower, and ", spent, " are too few to fail any benchmark; raise ",
                 time, kMakeRunsShorter);
    }
    if (benchmarks_.CountOf(SpeedVerdict::kUndecided) == 0)
      return "no benchmark was decided, since none was measured by both commands";
    const std::string fault = Cat("no benchmark was decided by ", spent, "; raise ");
    if (benchmarks_.rounds() == kMostRounds)
      return fault + "`tolerance`, or make each run steadier";
    return Cat(fault, time, " or `tolerance`", kMakeRunsShorter);
  }

  const Step& step_;
  Supervisor& supervisor_;
  absl::Duration budget_;
  bool is_cut_short_ = false;
  ThrottleWatch throttling_;
  std::array<TimedCommand, 2> commands_;
  BenchmarkSet benchmarks_;
  std::random_device coin_;
  std::string last_output_;
};

}  // namespace

absl::Status CheckGateOptions(const GateOptions& options) {
  if (options.reference.empty() || options.candidate.empty())
    return Error("the reference and the candidate each need a command");
  if (!(options.budget_seconds > 0)) return Error("`budget` takes a number of seconds above 0");
  const absl::Status tolerance = ParsePercentage(options.tolerance).status();
  return tolerance.ok() ? tolerance : Error("in `tolerance`: ", tolerance.message());
}

absl::StatusOr<ExitCode> RunGate(const GateOptions& options) {
  RETURN_IF_ERROR(CheckGateOptions(options));
  const Environment environment = CurrentEnvironment();
  ASSIGN_OR_RETURN(const Step step, ReadBenchmarkStep(environment));
  ASSIGN_OR_RETURN(const auto expectations,
                   Expectations::Create(step, ValueOf(environment, "PROCTOR_DEVICE_ARCH")));
  // The step's runner enforces the same limits, and would leave no time to write the report.
  const double case_timeout =
      expectations->CaseTimeout(Expectations::Skips(expectations->Match({})));
  const absl::Duration left =
      std::min(step.settings.deadline - absl::Now(),
               case_timeout > 0 ? absl::Seconds(case_timeout) : absl::InfiniteDuration());
  const absl::Time deadline = absl::Now() + left - std::min(left / 20, absl::Seconds(2));
  ASSIGN_OR_RETURN(const auto supervisor, Supervisor::Create("", deadline));
  const Suite suite = Gate(options, step, *expectations, environment, *supervisor).Run();
  RETURN_IF_ERROR(WriteFile(ValueOf(environment, "PROCTOR_TOOL_REPORT"), WriteJunit({&suite, 1})));
  return HasRedCase(suite) ? ExitCode::kFailed : ExitCode::kOk;
}

}  // namespace proctor
