#include "runner/direct_run/direct_run.h"

#include <algorithm>
#include <iostream>

#include "absl/time/clock.h"
#include "runner/aggregate/rerun_plan.h"
#include "runner/aggregate/run_reports.h"
#include "runner/base/hash.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/direct_run/call_note.h"
#include "runner/direct_run/case_times.h"
#include "runner/direct_run/failed_calls.h"
#include "runner/direct_run/repeat_command.h"
#include "runner/junit/report_search.h"
#include "runner/masking/mask_files.h"
#include "runner/masking/mask_results.h"
#include "runner/platform/load.h"
#include "runner/process/secret_mask.h"
#include "runner/spec/recognise.h"
#include "runner/step/only_some_cases.h"
#include "runner/step/possible_ids.h"
#include "runner/step/run_step.h"
#include "runner/step/worker_setup.h"

namespace proctor {
namespace {

absl::Status CompleteSpec(DirectRun& call) {
  StepSpec& spec = call.spec;
  if (spec.retries < 0 || spec.case_timeout < 0 || call.timeout < 0) {
    return Error("--retries, --case-timeout and --timeout take 0 or more");
  }
  RETURN_IF_ERROR(ParseWorkers(spec.workers).status());
  ASSIGN_OR_RETURN(spec.launcher, SplitWords(call.launcher));
  for (const std::string& assignment : call.env) {
    const size_t equals = assignment.find('=');
    if (equals == 0 || equals == assignment.npos)
      return Error("--env takes NAME=VALUE; the caller's variables are passed on as they are");
    spec.env.emplace_back(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  RETURN_IF_ERROR(RecogniseCommand(call.words, call.framework, spec));
  if (spec.framework->can_skip_a_case && !(spec.junit.empty() && spec.skip_pattern.empty())) {
    return Error(
        "--junit and --skip-pattern are for commands; drop them, or add --framework command");
  }
  return absl::OkStatus();
}

// The words that started us, after the program's name.
std::vector<std::string> OwnArguments() {
  const std::string own = ReadFile("/proc/self/cmdline").value_or("");
  const std::vector<std::string_view> words = Split(own, '\0');
  if (words.size() < 2) return {};
  return {words.begin() + 1, words.end() - 1};
}

// In its folder, a call replaces an earlier one with the same key.
std::string KeyOfCall(std::vector<std::string> arguments, const Environment& environment) {
  const auto dashes = std::ranges::find(arguments, "--");
  arguments.erase(std::remove(arguments.begin(), dashes, "--failed"), dashes);
  std::string call = Cat(QuoteWords(arguments), "\n", RealPath("."));
  for (const auto& [name, value] : environment) {
    if (!IsIncidentalVariable(name)) Append(call, "\n", name, "=", QuoteWord(value));
  }
  return HexHash(call);
}

// Returns whether there is anything to run.
bool ChooseFailedCases(const EarlierReport& earlier, RunSettings& settings) {
  const Suite* const suite = &earlier.own.front();
  const bool needs_rerun = NeedsRerun(*suite);
  if (needs_rerun) ChooseOnly(CasesToRerun({&suite, 1}), settings);
  std::cerr << DescribeRerun(settings.only_cases ? settings.only_cases->size() : 0,
                             needs_rerun && !settings.only_cases ? 1 : 0)
            << '\n';
  return needs_rerun;
}

bool HasFailedATry(const Suite& suite) {
  return NeedsRerun(suite) || std::ranges::any_of(suite.cases, &Case::flaky);
}

// As a report would have them.
StepFacts RepeatFactsOf(const DirectRun& call, const std::string& platform) {
  Suite suite{.step = {.label = call.spec.label,
                       .platform = platform == "none" ? "" : platform,
                       .framework = call.spec.framework->name}};
  DescribeRepeatOfCall(call, OwnArguments(), suite.step);
  MaskSecretsIn(suite);
  return suite.step;
}

absl::StatusOr<ExitCode> RunAndReport(const DirectRun& call, RunReports& reports) {
  const StepSpec& spec = call.spec;
  ASSIGN_OR_RETURN(Platform platform, LoadPlatform(ChosenPlatformName(call.platform),
                                                   {.project = call.platform_files}));
  ASSIGN_OR_RETURN(platform, SliceFor(std::move(platform), PossibleIdsOf(spec)));

  AggregateOptions results = reports.options();
  const fs::path logs = fs::absolute(results.out / "logs");
  const bool debugging =
      std::ranges::count(spec.flags, "--pdb") + std::ranges::count(spec.flags, "--trace") > 0;
  Step step{spec,
            std::move(platform),
            {.caller = CurrentEnvironment(),
             .workspace = fs::current_path(),
             .out = logs / reports.log_name(),
             .log_copy = logs / (reports.log_name() + ".log"),
             .filter = call.filter == spec.label ? "" : call.filter,
             .fail_fast = call.fail_fast,
             .interactive = debugging,
             .debugging = debugging,
             .deadline = call.timeout > 0 ? absl::Now() + absl::Seconds(call.timeout)
                                          : absl::InfiniteFuture()}};
  const std::optional<TempFolder> times = OfferCaseTimes(results.history, step);
  ChooseOnly(call.cases, step.settings);
  if (results.earlier) {
    SaveCallNote(results.run.id, call.env);
    if (!ChooseFailedCases(*results.earlier, step.settings))
      return reports.Finish(std::move(results));
  }
  Suite& suite = results.extra_suites.emplace_back(RunStep(step));
  if (!results.earlier && HasFailedATry(suite)) SaveCallNote(results.run.id, call.env);
  rmdir(step.settings.out.c_str());  // Unless the step wrote there.
  MaskOutputs(step.settings.out, suite.step);
  DescribeRepeatOfCall(call, OwnArguments(), suite.step);
  return reports.Finish(std::move(results));
}

}  // namespace

absl::StatusOr<ExitCode> RunDirectly(DirectRun call, AggregateOptions options) {
  const std::vector<std::string> arguments = OwnArguments();
  KnownSecrets().LearnFromWords(arguments);
  if (call.failed && call.words.empty()) return RerunFailedCalls(options, arguments);
  const std::string platform = ChosenPlatformName(call.platform);
  const bool is_named = !call.spec.label.empty();
  const std::string key = is_named
                              ? HexHash(Cat("named ", QuoteWord(call.spec.label), " ", platform))
                              : KeyOfCall(arguments, CurrentEnvironment());
  const absl::Status complete = CompleteSpec(call);
  if (options.split && !is_named) {
    // It names the call's file, so it holds nothing that changes from one job to the next.
    const std::string command = KnownSecrets().Masked(
        Cat(QuoteWords(call.words), QuoteWords(call.env), call.spec.cwd, call.filter));
    Append(call.spec.label, "-", HexHash(command).substr(0, 6));
  }
  Call identity{key, call.spec.label, platform};
  if (call.failed) {
    RETURN_IF_ERROR(complete);
    RETURN_IF_ERROR(
        ContinueEarlierCall(RepeatFactsOf(call, platform), is_named, call.env, identity, options));
    call.spec.label = identity.label;
  }
  ASSIGN_OR_RETURN(RunReports reports, RunReports::Begin(std::move(options), std::move(identity)));
  return reports.Conclude(complete.ok() ? RunAndReport(call, reports) : complete);
}

}  // namespace proctor
