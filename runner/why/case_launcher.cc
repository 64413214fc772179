#include "runner/why/case_launcher.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runner/aggregate/last_report.h"
#include "runner/aggregate/rerun_plan.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/junit/characters.h"
#include "runner/junit/reader.h"
#include "runner/process/run_until.h"
#include "runner/process/secret_mask.h"
#include "runner/report/wording.h"
#include "runner/spec/framework.h"

namespace proctor {
namespace {

constexpr char kHashSeed[] = "PYTHONHASHSEED";
constexpr char kDefaultHashSeed[] = "1";

Sighting SightingOf(const Case& result) {
  using enum Sighting::Kind;
  // A platform may grant retries, which come in another process.
  if (!result.earlier_attempts.empty())
    return {kFailed, HeadlineOf(result.earlier_attempts.front().detail)};
  if (result.outcome == Outcome::kPassed) return {kPassed};
  return {IsFailedTry(result.outcome) ? kFailed : kDidNotRun, HeadlineOf(result.detail)};
}

}  // namespace

absl::StatusOr<CaseLauncher> CaseLauncher::Create(const ReportedCase& reported) {
  ASSIGN_OR_RETURN(RestoredCall call, RestoreCall(reported.suite));
  RecordedCommand& command = call.command;
  if (command.uses_bazel) {
    EraseOptions(command.words, {"--flaky_test_attempts=", "--runs_per_test="});
    if (Contains(QuoteWords(command.words), kMaskedSecret)) {
      return Error("the run's flags for Bazel held a secret, which no report has; pass it by ",
                   "a variable or a .bazelrc, and run the step again");
    }
  } else {
    EraseOptions(command.options, {"--formats=", "--split",
                                   "--baseline=", "--history=", "--category=", "--fail-fast",
                                   "--soft", "--retries=", "--case=", "--cases-from="});
    if (ScopeOf(reported.result, reported.suite.step) != Scope::kStep)
      EraseOptions(command.options,
                   {"--filter=", "--workers=", "--spread-workers", "--min-passed="});
  }
  // A launch would write over the framework's own report of the whole run.
  if (FrameworkNamed(reported.suite.step.framework)->lists_cases) {
    EraseOptions(command.words,
                 {"--junitxml=", "--junit-xml=", "--gtest_output=", "--output-junit="});
  }
  const std::string& seed = reported.suite.step.hash_seed;
  const std::string own_seed = ValueOf(CurrentEnvironment(), kHashSeed);
  // Under Bazel the default holds unless a flag passes the variable on.
  const bool has_it = seed == (own_seed.empty() ? kDefaultHashSeed : own_seed);
  return CaseLauncher(reported, std::move(call), has_it ? "" : seed);
}

bool CaseLauncher::RunsWholeStep() const {
  return ScopeOf(reported_.result, step_) == Scope::kStep;
}

std::vector<std::string> CaseLauncher::Arguments(
    const std::vector<std::string>& more_options) const {
  const RecordedCommand& command = call_.command;
  std::vector<std::string> options = command.options;
  EraseOptions(options, {"--platform="});
  std::vector<std::string> words = {command.uses_bazel ? "test" : "run"};
  if (!step_.platform.empty() || !ValueOf(CurrentEnvironment(), "PLATFORM").empty())
    words.push_back(Cat("--platform=", step_.platform.empty() ? "none" : step_.platform));
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), more_options.begin(), more_options.end());
  if (command.uses_bazel) words.push_back(step_.label);
  if (!command.words.empty()) words.emplace_back("--");
  words.insert(words.end(), command.words.begin(), command.words.end());
  return words;
}

std::string CaseLauncher::CommandFor(const std::vector<std::string>& ids,
                                     const fs::path& out) const {
  std::string command;
  if (std::error_code ignored; !call_.cwd.empty() && !fs::equivalent(call_.cwd, ".", ignored))
    Append(command, "cd ", QuoteWord(call_.cwd), " && ");
  if (!hash_seed_.empty()) Append(command, kHashSeed, "=", QuoteWord(hash_seed_), " ");
  std::vector<std::string> options;
  const fs::path usual_out = UsualReportFolder();
  if (std::error_code ignored; fs::equivalent(call_.cwd / usual_out, out, ignored))
    options = {"--out", usual_out / "logs/why"};
  for (const std::string& id : ids) options.insert(options.end(), {"--case", id});
  if (!RunsWholeStep()) options.insert(options.end(), {"--case", reported_.result.id});
  return Cat(command, "proctor ", QuoteWords(Arguments(options)));
}

absl::StatusOr<Sighting> CaseLauncher::RunAfter(std::vector<std::string> ids, absl::Time deadline,
                                                const SignalRelay& signals) const {
  ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create());
  const fs::path folder = fs::absolute(scratch.path());
  std::vector<std::string> options = {"--formats=junit", "--out", folder / "out"};
  if (!RunsWholeStep()) {
    ids.push_back(reported_.result.id);
    RETURN_IF_ERROR(WriteFile(folder / "cases", absl::StrJoin(ids, "\n")));
    options.insert(options.end(), {"--cases-from", folder / "cases"});
  }
  std::error_code ignored;
  Launch launch{.words = Arguments(options), .cwd = call_.cwd};
  launch.words.insert(launch.words.begin(), fs::read_symlink("/proc/self/exe", ignored));
  if (call_.command.uses_bazel) {
    if (call_.command.words.empty()) launch.words.emplace_back("--");
    launch.words.insert(launch.words.end(), {"--nocache_test_results", "--flaky_test_attempts=1",
                                             "--runs_per_test=1", "--bes_backend="});
  }
  if (!hash_seed_.empty()) launch.environment[kHashSeed] = hash_seed_;
  ASSIGN_OR_RETURN(const Captured ran, RunUntil(std::move(launch), deadline, signals));
  if (ran.status.code() != 0 && ran.status.code() != 1) {
    const std::string_view output = Trim(ran.out);
    return Error("the step could not be run again: ", output.substr(output.rfind('\n') + 1));
  }
  const std::vector<Suite> suites = ReadJunitFile(folder / "out/junit.xml");
  Sighting sighting = Read(suites, ids.size());
  for (const Suite& suite : suites) {
    for (const Case& result : suite.cases) {
      if (result.detail.message == kNoSuchCase && result.id != reported_.result.id)
        sighting.not_found.push_back(result.id);
    }
  }
  return sighting;
}

Sighting CaseLauncher::Read(const std::vector<Suite>& suites, size_t asked_for) const {
  using enum Sighting::Kind;
  const Case& wanted = reported_.result;
  const Scope scope = ScopeOf(wanted, step_);
  std::optional<Sighting> sighting;
  const Case* obstacle = nullptr;
  size_t passes = 0;
  for (const Suite& suite : suites) {
    for (const Case& result : suite.cases) {
      passes += result.outcome == Outcome::kPassed;
      const bool is_of_step = result.id.empty() || result.id == step_.label;
      // An error of the step itself may have another name each time.
      const bool is_wanted =
          wanted.id.empty() ? result.name == wanted.name : result.id == wanted.id;
      if (is_wanted && (!sighting || sighting->kind != kFailed)) sighting = SightingOf(result);
      if (!is_wanted && result.outcome != Outcome::kPassed &&
          (obstacle == nullptr || is_of_step || wanted.id.starts_with(result.id + "::")))
        obstacle = &result;
    }
  }
  if (scope == Scope::kCase && passes > asked_for * 2 + 1)
    return {kDidNotRun, "the step ran all its cases, as it cannot see their list from its machine"};
  const bool is_obstructed = obstacle != nullptr && ScopeOf(*obstacle, step_) != Scope::kCase;
  if (sighting && !(sighting->kind == kDidNotRun && is_obstructed)) return *sighting;
  // A file or a step that is whole again has no result of its own.
  if (scope != Scope::kCase && !is_obstructed) return {kPassed};
  return {kDidNotRun, obstacle != nullptr ? HeadlineOf(obstacle->detail) : "it has no result"};
}

}  // namespace proctor
