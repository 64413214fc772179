#include "runner/bazel_run/failed_steps.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "runner/aggregate/baseline.h"
#include "runner/aggregate/carry_over.h"
#include "runner/aggregate/last_report.h"
#include "runner/aggregate/recorded_command.h"
#include "runner/aggregate/rerun_plan.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/device/jit_cache.h"
#include "runner/platform/load.h"
#include "runner/process/secret_mask.h"

namespace proctor {
namespace {

// A variable reaches a step on another machine too. Linux takes none of 128 KiB.
constexpr size_t kLongestCasesInAVariable = 100 << 10;

// As for a package that did not load, or a run that was killed: it may hide any number of steps.
bool IsAnErrorOfTheRun(const Suite& suite) {
  return suite.step.label.empty() && suite.cases.size() == 1 &&
         (suite.cases[0].name == "(bazel)" || suite.cases[0].name == kUnfinishedCaseName);
}

// Bazel's error is named after its pattern, or else does not say which steps it hides.
bool WouldRecur(const Suite& suite, std::span<const std::string> targets) {
  if (!IsAnErrorOfTheRun(suite)) return false;
  return suite.cases[0].name == kUnfinishedCaseName ||
         std::ranges::count(targets, suite.name) > 0 || std::ranges::count(targets, "//...") > 0;
}

absl::StatusOr<std::string> PlatformToContinue(std::span<const Suite> report,
                                               const std::string& chosen, const fs::path& out) {
  std::set<std::string> platforms;
  bool has_steps = false;
  for (const Suite& suite : report) {
    if (!suite.step.platform.empty()) platforms.insert(Lower(suite.step.platform));
    has_steps |= !suite.step.framework.empty();
  }
  const bool names_none = chosen.empty() || chosen == "none";
  if (platforms.contains(chosen) || (platforms.empty() && (names_none || !has_steps)))
    return chosen;
  if (chosen.empty() && platforms.size() == 1) return *platforms.begin();
  return Error("the report in ", out.string(), " is of ",
               platforms.empty() ? "no platform" : absl::StrJoin(platforms, " and "),
               chosen.empty() ? "" : ", and this run is of ", chosen,
               "; choose a platform that it has, or another --out");
}

absl::Status TakeOverCommand(const StepFacts& earlier, BazelRun& request,
                             AggregateOptions& options) {
  ASSIGN_OR_RETURN(RecordedCommand command, RecordedCommandOf(earlier));
  if (request.inherit_env.empty()) {
    std::erase(command.options, "--inherit-env");
    request.inherit_env = command.options;
  }
  if (!request.run_skipped.empty()) std::erase(command.words, request.RunSkippedFlag());
  const std::string flags = QuoteWords(command.words);
  if (!request.bazel_flags.empty()) {
    if (KnownSecrets().Masked(QuoteWords(request.bazel_flags)) != flags) {
      options.warnings.push_back(Cat("the earlier results are of other flags for Bazel: ",
                                     flags.empty() ? "none" : flags));
    }
    return absl::OkStatus();
  }
  if (Contains(flags, kMaskedSecret))
    return Error("the earlier run's flags for Bazel held a secret; give them after --: ", flags);
  if (!flags.empty()) std::cerr << "Using the earlier run's flags for Bazel: " << flags << '\n';
  request.bazel_flags = std::move(command.words);
  return absl::OkStatus();
}

}  // namespace

absl::Status ContinueEarlierRun(BazelRun& request, AggregateOptions& options) {
  ASSIGN_OR_RETURN(std::vector<Suite> report, ReadLastReport(options.out));
  auto earlier = std::make_shared<EarlierReport>();
  for (Suite& suite : report)
    (suite.run.call.empty() ? earlier->own : earlier->others).push_back(std::move(suite));
  if (std::ranges::none_of(earlier->own, [](const Suite& suite) {
        return !suite.step.label.empty() || IsAnErrorOfTheRun(suite) || PartRecordOf(suite);
      })) {
    return Error("the report in ", options.out.string(), " has no step that ran under Bazel",
                 earlier->others.empty() ? "" : "; use `proctor run --failed`");
  }
  if (request.targets.empty() && std::ranges::any_of(earlier->own, IsAnErrorOfTheRun)) {
    return Error("the run in ", options.out.string(), " did not get to all its steps, and its ",
                 "report cannot say which are missing; name the targets");
  }
  const std::string chosen = ChosenPlatformName(request.platform);
  ASSIGN_OR_RETURN(const std::string platform,
                   PlatformToContinue(earlier->own, chosen, options.out));
  if (platform != chosen) request.platform = platform;
  const auto step = std::ranges::find_if(earlier->own, [&](const Suite& suite) {
    return !suite.step.repeat.empty() && MayBeOfOnePlatform(suite.step.platform, platform);
  });
  if (step != earlier->own.end()) RETURN_IF_ERROR(TakeOverCommand(step->step, request, options));
  options.earlier = std::move(earlier);
  return absl::OkStatus();
}

absl::StatusOr<FailedSteps> ChooseFailedSteps(const BazelRun& request,
                                              const std::optional<StepList>& listed,
                                              AggregateOptions& results) {
  auto earlier = std::make_shared<EarlierReport>(*results.earlier);
  std::erase_if(earlier->own,
                [&](const Suite& suite) { return WouldRecur(suite, request.targets); });
  const std::string platform = ChosenPlatformName(request.platform);
  std::map<std::string, std::vector<const Suite*>> steps;
  for (const Suite& suite : earlier->own) {
    if (!suite.step.label.empty() && MayBeOfOnePlatform(suite.step.platform, platform))
      steps[suite.step.label].push_back(&suite);
  }
  if (listed) {
    if (listed->platform)
      RETURN_IF_ERROR(PlatformToContinue(earlier->own, *listed->platform, results.out).status());
    std::map<std::string, std::vector<const Suite*>> asked_for;
    for (const WeighedStep& step : listed->steps) asked_for[step.label] = steps[step.label];
    steps = std::move(asked_for);
  }
  FailedSteps failed;
  size_t cases = 0;
  for (const auto& [label, shards] : steps) {
    const auto needs_rerun = [](const Suite* shard) { return NeedsRerun(*shard); };
    if (!shards.empty() && std::ranges::none_of(shards, needs_rerun)) continue;
    failed.labels.push_back(label);
    std::optional<ChosenCases> chosen = shards.empty() ? std::nullopt : CasesToRerun(shards);
    if (!chosen) continue;
    cases += chosen->ids.size();
    failed.cases[label] = *std::move(chosen);
  }
  std::cerr << DescribeRerun(cases, failed.labels.size() - failed.cases.size()) << '\n';
  results.earlier = std::move(earlier);
  return failed;
}

absl::StatusOr<std::optional<TempFolder>> PassChosenCases(const CasesByStep& cases,
                                                          std::vector<std::string>& bazel_test) {
  std::optional<TempFolder> folder;
  if (cases.empty()) return folder;
  std::string value = ChosenCasesAsJson(cases);
  if (value.size() > kLongestCasesInAVariable) {
    // Sandboxes hide /tmp, and are told to show this folder.
    ASSIGN_OR_RETURN(TempFolder created, TempFolder::Create(ChooseCacheFolder({})));
    const fs::path file = folder.emplace(std::move(created)).path() / "cases.json";
    RETURN_IF_ERROR(WriteFile(file, value));
    value = file;
  }
  // The variable is in each step's key, so no plain run can be given this result.
  bazel_test.insert(bazel_test.end(), {Cat("--test_env=", kChosenCasesVariable, "=", value),
                                       "--nocache_test_results"});
  if (cases.contains("")) bazel_test.emplace_back("--test_sharding_strategy=disabled");
  return folder;
}

}  // namespace proctor
