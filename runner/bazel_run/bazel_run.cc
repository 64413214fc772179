#include "runner/bazel_run/bazel_run.h"

#include <algorithm>
#include <iostream>
#include <set>

#include "runner/aggregate/run_reports.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/bazel_run/ask_bazel.h"
#include "runner/bazel_run/explain.h"
#include "runner/bazel_run/failed_steps.h"
#include "runner/bazel_run/live_progress.h"
#include "runner/bazel_run/partition.h"
#include "runner/bazel_run/run_planner.h"
#include "runner/bazel_run/shard_advice.h"
#include "runner/bazel_run/step_list.h"
#include "runner/bazel_run/stopped_steps.h"
#include "runner/bazel_run/use_history.h"
#include "runner/platform/load.h"
#include "runner/platform/pattern.h"
#include "runner/process/bazel_program.h"
#include "runner/process/foreground.h"
#include "runner/process/secret_mask.h"
#include "runner/report/wording.h"
#include "runner/select/workspace.h"

namespace proctor {
namespace {

// The command that reports give to run a step again as it was run.
void DescribeRepeat(const BazelRun& request, StepFacts& facts) {
  // Bazel has no flag that takes a pattern of names.
  const bool needs_proctor = !request.inherit_env.empty();
  std::vector<std::string> words = {needs_proctor ? "proctor" : "bazel", "test"};
  for (const std::string& pattern : request.inherit_env) {
    words.insert(words.end(), {"--inherit-env", pattern});
  }
  words.push_back(facts.label);
  if (needs_proctor) words.emplace_back("--");
  if (!request.run_skipped.empty()) words.push_back(request.RunSkippedFlag());
  // A case's filter follows these, and of two filters Bazel takes the last.
  words.insert(words.end(), request.bazel_flags.begin(), request.bazel_flags.end());
  facts.repeat = PlatformAssignment(facts) + QuoteWords(words);
}

constexpr int kBazelBuildFailed = 1, kBazelTestsFailed = 3, kBazelFoundNoTests = 4,
              kBazelInterrupted = 8;

constexpr char kNoTestInTargets[] = "the targets hold no test; check them, and any tag filter";

std::vector<std::string> BazelTestWords(const BazelRun& request) {
  std::vector<std::string> words = {
      BazelProgram(), "test", "--build_tests_only", "--nobuild_event_json_file_path_conversion",
      R"(--remote_download_regex=.*/(test\.(xml|log|outputs/.*)|attempt_[0-9]+\.(xml|log)))"};
  words.push_back(request.fail_fast ? "--nokeep_going" : "--keep_going");
  words.push_back(request.fail_fast ? "--notest_keep_going" : "--test_keep_going");
  if (!request.platform.empty())
    words.push_back("--@rules_proctor//configs:platform=" + request.platform);
  if (!request.run_skipped.empty()) words.push_back(request.RunSkippedFlag());
  for (const auto& variable : CurrentEnvironment()) {
    const auto names_it = [&](const std::string& pattern) {
      return WildcardMatches(pattern, variable.first);
    };
    if (std::ranges::any_of(request.inherit_env, names_it))
      words.push_back("--test_env=" + variable.first);
  }
  words.insert(words.end(), request.bazel_flags.begin(), request.bazel_flags.end());
  return words;
}

absl::StatusOr<ExitCode> RunBazel(const BazelRun& request, const CasesByStep& cases,
                                  AggregateOptions results, RunReports& reports) {
  ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create());
  const StoppedSteps stopped;
  Launch bazel{BazelTestWords(request)};
  AddWritableFolders(CurrentEnvironment(), bazel.words);
  RunPlanner planner(bazel.words, request.targets, scratch.path());
  RETURN_IF_ERROR(planner.Prepare(bazel));
  ASSIGN_OR_RETURN(const std::optional<TempFolder> file_of_cases,
                   PassChosenCases(cases, bazel.words));
  ASSIGN_OR_RETURN(const MemoryFile events,
                   AddTargetsAndLog(planner.LongestFirst(), scratch, bazel.words));
  std::optional<LiveProgress> progress(std::in_place, FindWorkspaceRoot().value_or(""));
  const CaseTimesForSteps times(results.history, results.part
                                                     ? results.part->platform
                                                     : ChosenPlatformName(request.platform));
  const absl::StatusOr<ExitStatus> status = RunInForeground(bazel);
  progress.reset();
  if (!status.ok()) return Error(status.status().message(), ", or name Bazel in $BAZEL");
  if (std::error_code ignored; fs::is_empty(events.Path(), ignored)) {
    return Error("Bazel ", status->Describe(), " before it ran anything; see its message above");
  }
  EventLog log = ReadEventLog(events.Path());
  if (cases.empty()) planner.Remember(log);
  const int code = status->code();
  if (code != kBazelInterrupted) {
    if (const absl::Status confirmed = planner.Confirm(log); !confirmed.ok())
      log.problems.push_back({"platform", MessageOf(confirmed)});
  }
  if (code == kBazelFoundNoTests && !results.left_out.empty() && !results.part) {
    return absl::NotFoundError("Bazel's filters leave none of the selected steps");
  }

  const std::string advice = AdviseShards(log);
  if (code == kBazelInterrupted) stopped.AddResultsTo(log);
  if (request.explain) std::cout << ExplainRuns(log);
  results.read_logs.push_back(std::move(log));
  results.platform = results.part ? results.part->platform : ChosenPlatformName(request.platform);
  results.fail_fast = request.fail_fast && code != kBazelInterrupted;
  results.echo_platform_skips = true;
  ASSIGN_OR_RETURN(const ExitCode verdict, reports.Finish(results));
  std::cout << advice;
  if (code == kBazelFoundNoTests && !results.part) return Error(kNoTestInTargets);
  if (code == 0 || code == kBazelFoundNoTests) return verdict;
  const bool is_a_result =
      code == kBazelBuildFailed || code == kBazelTestsFailed || code == kBazelInterrupted;
  return is_a_result ? ExitCode::kFailed : ExitCode::kCouldNotRun;
}

absl::Status NameSteps(std::vector<std::string> labels, BazelRun& request) {
  for (const std::string& label : labels) {
    if (Contains(label, "#"))
      return Error("Bazel reads the # of ", label,
                   " as a comment in a list of steps; rename the step");
  }
  request.targets = std::move(labels);
  // A wildcard would have passed over them.
  request.bazel_flags.emplace_back("--skip_incompatible_explicit_targets");
  return absl::OkStatus();
}

absl::StatusOr<ExitCode> RunFailedSteps(BazelRun request, AggregateOptions results,
                                        RunReports& reports) {
  std::optional<StepList> listed;
  if (!request.targets.empty()) {
    ASSIGN_OR_RETURN(listed,
                     ListSteps(BazelTestWords(request), request.bazel_flags, request.targets));
    if (listed->steps.empty() && results.left_out.empty()) return Error(kNoTestInTargets);
  }
  ASSIGN_OR_RETURN(FailedSteps failed, ChooseFailedSteps(request, listed, results));
  if (failed.labels.empty()) return reports.Finish(std::move(results));
  RETURN_IF_ERROR(NameSteps(std::move(failed.labels), request));
  return RunBazel(request, failed.cases, std::move(results), reports);
}

absl::StatusOr<ExitCode> RunTargets(const BazelRun& request, AggregateOptions results,
                                    RunReports& reports) {
  if (request.failed) return RunFailedSteps(request, std::move(results), reports);
  return RunBazel(request, request.cases ? CasesByStep{{"", *request.cases}} : CasesByStep(),
                  std::move(results), reports);
}

absl::StatusOr<ExitCode> RunLabels(BazelRun request, std::vector<std::string> labels,
                                   AggregateOptions results, RunReports& reports) {
  if (labels.empty()) return reports.Finish(std::move(results));
  RETURN_IF_ERROR(NameSteps(std::move(labels), request));
  return RunTargets(request, std::move(results), reports);
}

// Keeps the steps that the change affects, and returns the others. Where Bazel's filters leave none
// of those, all stay, as in a run that is not divided.
absl::StatusOr<std::vector<std::string>> KeepSelected(const BazelRun& request,
                                                      std::vector<WeighedStep>& steps) {
  ASSIGN_OR_RETURN(const Selection selection,
                   SelectSteps(request.select, request.targets, request.bazel_flags));
  std::cerr << selection.summary << '\n';
  const std::set<std::string> left_out(selection.left_out.begin(), selection.left_out.end());
  const auto is_left_out = [&](const WeighedStep& step) { return left_out.contains(step.label); };
  if (!selection.steps.empty() && std::ranges::all_of(steps, is_left_out)) {
    std::cerr << "Bazel's filters leave none of the selected steps, so all that they allow will "
                 "run.\n";
    return std::vector<std::string>();
  }
  std::erase_if(steps, is_left_out);
  return selection.left_out;
}

absl::StatusOr<ExitCode> RunPart(const BazelRun& request, PartRecord part, RunReports& reports) {
  AggregateOptions results = reports.options();
  ASSIGN_OR_RETURN(StepList list,
                   ListSteps(BazelTestWords(request), request.bazel_flags, request.targets));
  if (list.steps.empty()) return Error(kNoTestInTargets);
  if (request.select.requested()) {
    ASSIGN_OR_RETURN(results.left_out, KeepSelected(request, list.steps));
  }
  part.platform = results.platform = list.platform.value_or(ChosenPlatformName(request.platform));
  AddTimesOfSteps(results, part.count, list.steps);
  StepsOfPart share =
      ChooseStepsOfPart(list.steps, part.number, part.count,
                        Cat(request.run_skipped, CaseFiltersIn(request.bazel_flags)));
  std::cerr << "Part " << part.number << " of " << part.count << " has " << share.steps.size()
            << " of " << Count(list.steps.size(), "step") << ".\n";
  part.plan = share.plan;
  part.left_out = results.left_out;
  results.part = std::move(part);
  results.in_other_parts = std::move(share.others);
  return RunLabels(request, std::move(share.steps), std::move(results), reports);
}

absl::StatusOr<ExitCode> RunUndivided(const BazelRun& request, RunReports& reports) {
  AggregateOptions results = reports.options();
  if (!request.select.requested()) return RunTargets(request, std::move(results), reports);
  ASSIGN_OR_RETURN(const Selection selection,
                   SelectSteps(request.select, request.targets, request.bazel_flags));
  std::cerr << selection.summary << '\n';
  if (selection.left_out.empty()) return RunTargets(request, std::move(results), reports);

  AggregateOptions of_selection = results;
  of_selection.left_out = selection.left_out;
  std::vector<std::string> labels;
  for (const SelectedStep& step : selection.steps) labels.push_back(step.label);
  const absl::StatusOr<ExitCode> verdict =
      RunLabels(request, std::move(labels), std::move(of_selection), reports);
  if (!absl::IsNotFound(verdict.status())) return verdict;
  std::cerr << MessageOf(verdict.status()) << ", so all that they allow will run.\n";
  return RunTargets(request, std::move(results), reports);
}

}  // namespace

std::string BazelRun::RunSkippedFlag() const {
  return Cat("--@rules_proctor//configs:", run_skipped == "only" ? "only" : "run", "_skipped");
}

absl::StatusOr<ExitCode> RunWithBazel(BazelRun request, AggregateOptions options) {
  KnownSecrets().LearnFromWords(request.bazel_flags);
  if (request.targets.empty() &&
      (!request.failed || request.partition || request.select.requested()))
    return Error("targets are required, as in: proctor test //...");
  if (request.failed) RETURN_IF_ERROR(ContinueEarlierRun(request, options));
  std::optional<PartRecord> part;
  if (request.partition) {
    ASSIGN_OR_RETURN(part, ParsePartition(*request.partition));
  }
  options.choice_of_steps = ChoiceOfSteps(request);
  options.describe_repeat = [&](StepFacts& facts) { DescribeRepeat(request, facts); };
  ASSIGN_OR_RETURN(RunReports reports, RunReports::Begin(std::move(options)));
  return reports.Conclude(part ? RunPart(request, *part, reports) : RunUndivided(request, reports));
}

}  // namespace proctor
