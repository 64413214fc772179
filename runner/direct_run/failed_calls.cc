#include "runner/direct_run/failed_calls.h"

#include <algorithm>
#include <iostream>
#include <set>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/aggregate/last_report.h"
#include "runner/aggregate/rerun_plan.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/direct_run/call_note.h"
#include "runner/junit/totals.h"
#include "runner/process/foreground.h"
#include "runner/process/secret_mask.h"
#include "runner/report/wording.h"
#include "runner/spec/framework.h"

namespace proctor {
namespace {

std::vector<std::string> WordsThatDecideResults(const StepFacts& step) {
  static const LazyRE2 kForDisplay = {R"(-[qvsxl]+|--(verbose|quiet|pdb|(tb|color|maxfail)=.*))"};
  std::vector<std::string> words = RecordedCommandOf(step).value_or(RecordedCommand()).words;
  if (FrameworkNamed(step.framework)->is_python())
    std::erase_if(words,
                  [](const std::string& word) { return RE2::FullMatch(word, *kForDisplay); });
  return words;
}

bool IsTheSameCommand(const StepFacts& earlier, const StepFacts& now) {
  // A call that did not finish has left only its name.
  if (earlier.repeat.empty()) return earlier.label == now.label;
  return WordsThatDecideResults(earlier) == WordsThatDecideResults(now);
}

std::string PlatformInWords(const std::string& platform) {
  return platform.empty() ? "no platform" : Cat("the platform ", platform);
}

absl::Status HasNoCall(const fs::path& out) {
  return Error("the report in ", out.string(),
               " is not of `proctor run`; for steps under Bazel, use `proctor test --failed`");
}

absl::StatusOr<const Suite*> FindEarlierCall(std::span<const Suite> report, const StepFacts& now,
                                             const std::string& key, bool is_named,
                                             const fs::path& out) {
  const Suite* any = nullptr;
  std::vector<const Suite*> alike;
  for (const Suite& suite : report) {
    if (suite.run.call.empty()) continue;
    any = &suite;
    if (!IsTheSameCommand(suite.step, now)) continue;
    if (suite.run.call == key) return &suite;
    if (!is_named || suite.step.label == now.label) alike.push_back(&suite);
  }
  if (any == nullptr) return HasNoCall(out);
  if (alike.empty()) {
    return Error("the report in ", out.string(), " has no call of this command",
                 is_named ? " and name" : "", "; give the same one, or leave it out",
                 any->step.repeat.empty() ? "" : ". It has: ", RepeatCommand(any->step, ""));
  }
  const std::string other = alike.front()->step.platform;
  std::erase_if(alike,
                [&](const Suite* suite) { return Lower(suite->step.platform) != now.platform; });
  if (alike.empty()) {
    return Error("the report in ", out.string(), " is of ", PlatformInWords(other),
                 ", and this run is of ", PlatformInWords(now.platform),
                 "; choose the same one, or another --out");
  }
  if (alike.size() > 1) {
    return Error("the report in ", out.string(), " has ", alike.size(), " calls of this command; ",
                 "set the options and variables of one of them");
  }
  return alike.front();
}

std::vector<std::string> OptionsThatDecideResults(const StepFacts& step) {
  std::vector<std::string> options = RecordedCommandOf(step).value_or(RecordedCommand()).options;
  EraseOptions(options, {"--formats=", "--split", "--baseline=", "--fail-fast", "--platform="});
  return options;
}

void WarnOfDifferences(const Suite& earlier, const StepFacts& now,
                       std::span<const std::string> assignments,
                       std::vector<std::string>& warnings) {
  if (earlier.step.repeat.empty()) return;
  if (OptionsThatDecideResults(earlier.step) != OptionsThatDecideResults(now))
    warnings.push_back(
        Cat("the earlier results are of other options: ", RepeatCommand(earlier.step, "")));
  const std::string changed = DescribeChangedVariables(earlier.run.id, assignments);
  if (!changed.empty())
    warnings.push_back(Cat("the earlier results are of other values of ", changed));
}

absl::Status CheckThatItCanBeMadeAgain(const Suite& suite, std::span<const Suite> report) {
  if (suite.step.repeat.empty()) {
    return Error("the call ", suite.step.label,
                 " did not finish, so the report lacks its command; ", "give that after --");
  }
  RETURN_IF_ERROR(RestoreCall(suite).status());
  // A script gives each of its calls other variables, and with the wrong ones a failure may pass.
  const std::string command = RepeatCommand(suite.step, "");
  const std::vector<std::string> unset = UnsetVariablesOf(suite.run.id);
  for (const Suite& other : report) {
    if (!NeedsRerun(suite) || other.run.call.empty() || other.run.call == suite.run.call) continue;
    const bool is_a_twin =
        other.step.platform == suite.step.platform && RepeatCommand(other.step, "") == command;
    if (!is_a_twin && unset.empty()) continue;
    return Error("the report has several calls, and no report holds their variables",
                 unset.empty() ? "" : ", such as ", absl::StrJoin(unset, ", "),
                 "; make this one again as it was, with --failed: ", command);
  }
  return absl::OkStatus();
}

absl::StatusOr<ExitCode> RerunCall(const Suite& suite, const fs::path& out,
                                   std::span<const std::string> options) {
  ASSIGN_OR_RETURN(const RestoredCall call, RestoreCall(suite));
  std::error_code ignored;
  Launch launch{.words = {fs::read_symlink("/proc/self/exe", ignored), "run"}, .cwd = call.cwd};
  std::vector<std::string>& words = launch.words;
  words.insert(words.end(), call.command.options.begin(), call.command.options.end());
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(),
               {"--out", fs::equivalent(call.cwd, ".", ignored) ? out : fs::absolute(out), "--"});
  words.insert(words.end(), call.command.words.begin(), call.command.words.end());
  if (!suite.step.platform.empty()) launch.environment.emplace("PLATFORM", suite.step.platform);
  launch.environment[kRerunOfVariable] = suite.run.call;
  std::cerr << "Running what failed of: " << RepeatCommand(suite.step, "") << '\n';
  ASSIGN_OR_RETURN(const ExitStatus status, RunInForeground(std::move(launch)));
  return status.code() == 0   ? ExitCode::kOk
         : status.code() == 1 ? ExitCode::kFailed
                              : ExitCode::kCouldNotRun;
}

}  // namespace

absl::Status ContinueEarlierCall(const StepFacts& now, bool is_named,
                                 std::span<const std::string> assignments, Call& call,
                                 AggregateOptions& options) {
  ASSIGN_OR_RETURN(std::vector<Suite> report, ReadLastReport(options.out));
  const std::string meant = ValueOf(CurrentEnvironment(), kRerunOfVariable);
  unsetenv(kRerunOfVariable);
  ASSIGN_OR_RETURN(
      const Suite* found,
      FindEarlierCall(report, now, meant.empty() ? call.key : meant, is_named, options.out));
  if (Lower(found->step.platform) != now.platform) {
    return Error("the report in ", options.out.string(), " is of ",
                 PlatformInWords(found->step.platform), "; choose the same one, or another --out");
  }
  call.key = found->run.call;
  call.label = found->step.label;
  WarnOfDifferences(*found, now, assignments, options.warnings);
  auto earlier = std::make_shared<EarlierReport>();
  for (Suite& suite : report)
    (suite.run.call == call.key ? earlier->own : earlier->others).push_back(std::move(suite));
  options.earlier = std::move(earlier);
  return absl::OkStatus();
}

absl::StatusOr<ExitCode> RerunFailedCalls(const AggregateOptions& reports,
                                          std::span<const std::string> arguments) {
  const fs::path out = reports.out;
  ASSIGN_OR_RETURN(const std::vector<Suite> report, ReadLastReport(out));
  std::vector<const Suite*> calls;
  const Suite* first = nullptr;
  ExitCode worst = ExitCode::kOk;
  for (const Suite& suite : report) {
    if (suite.run.call.empty()) {
      if (TotalsOf(suite).red() > 0) worst = ExitCode::kFailed;
      continue;
    }
    if (first == nullptr) first = &suite;
    if (NeedsRerun(suite)) calls.push_back(&suite);
  }
  if (first == nullptr) return HasNoCall(out);
  if (worst != ExitCode::kOk)
    std::cerr << "The report also has failures for `proctor test --failed`.\n";
  // Even with nothing to run, the report has to say whether the code has changed.
  if (calls.empty()) calls.push_back(first);
  for (const Suite* suite : calls) RETURN_IF_ERROR(CheckThatItCanBeMadeAgain(*suite, report));
  std::vector<std::string> options(arguments.begin() + 1, arguments.end());
  std::erase(options, "--");
  // Each call is made in its own folder.
  EraseOptions(options, {"--history=", "--baseline="});
  if (!reports.history.empty())
    options.insert(options.end(), {"--history", fs::absolute(reports.history)});
  if (!reports.baseline.empty())
    options.insert(options.end(), {"--baseline", fs::absolute(reports.baseline)});
  for (const Suite* suite : calls) {
    ASSIGN_OR_RETURN(const ExitCode code, RerunCall(*suite, out, options));
    worst = std::max(worst, code);
  }
  return worst;
}

}  // namespace proctor
