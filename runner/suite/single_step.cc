#include "runner/suite/single_step.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "runner/aggregate/unfinished.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/platform/load.h"
#include "runner/step/reach.h"
#include "runner/step/run_step.h"
#include "runner/suite/recognise.h"

namespace proctor {
namespace {

absl::Status CompleteSpec(SingleStep& single) {
  StepSpec& spec = single.spec;
  if (spec.retries < 0 || spec.case_timeout < 0 || single.timeout < 0) {
    return Error("--retries, --case-timeout and --timeout take 0 or more");
  }
  RETURN_IF_ERROR(RecogniseCommand(single.words, single.framework, spec));
  if (spec.framework != Framework::kCommand && !(spec.junit.empty() && spec.skip_pattern.empty())) {
    return Error(
        "--junit and --skip-pattern are for commands; drop them, or add --framework command");
  }
  ASSIGN_OR_RETURN(spec.launcher, SplitWords(single.launcher));
  for (const std::string& assignment : single.env) {
    const size_t equals = assignment.find('=');
    if (equals == 0 || equals == assignment.npos)
      return Error("--env takes NAME=VALUE; the caller's variables are passed on as they are");
    spec.env.emplace_back(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  return absl::OkStatus();
}

// The command line that started us, with no value of --env: the shell may have put a secret there.
void DescribeRepeat(const SingleStep& single, StepFacts& facts) {
  const std::string own = ReadFile("/proc/self/cmdline").value_or("");
  std::vector<std::string> words = {"proctor"};
  if (single.platform.empty() && !facts.platform.empty())
    words.insert(words.begin(), "PLATFORM=" + facts.platform);
  const std::vector<std::string_view> given = Split(own, '\0');
  for (size_t i = 1; i < given.size() && given[i] != "--"; ++i) {
    const bool is_assignment = given[i - 1] == "--env" || given[i].starts_with("--env=");
    const size_t equals = given[i].find('=', given[i].starts_with("--env=") ? 6 : 0);
    words.push_back(is_assignment ? Cat(given[i].substr(0, equals), "=...")
                                  : std::string(given[i]));
  }
  facts.repeat = QuoteWords(words);
  if (single.spec.framework != Framework::kCommand) facts.repeat_filter = "--filter=";
  facts.repeat_tail = "-- " + QuoteWords(single.words);
}

}  // namespace

absl::StatusOr<ExitCode> RunSingleStep(SingleStep single, AggregateOptions reports) {
  const bool is_named = !single.spec.label.empty();
  RETURN_IF_ERROR(CompleteSpec(single));
  if (reports.split && !is_named) {
    // Calls that share a folder must not replace each other's report.
    const std::string call =
        Cat(QuoteWords(single.words), QuoteWords(single.env), single.spec.cwd, single.filter);
    Append(single.spec.label, "-",
           absl::Hex(std::hash<std::string>()(call) >> 40, absl::kZeroPad6));
  }
  RETURN_IF_ERROR(CheckAggregateOptions(reports));
  const StepSpec& spec = single.spec;
  const Environment caller = CurrentEnvironment();
  ASSIGN_OR_RETURN(Platform platform, LoadPlatform(ChosenPlatformName(single.platform),
                                                   {.project = single.platform_files}));
  ASSIGN_OR_RETURN(platform, SliceFor(std::move(platform), ReachOf(spec)));

  std::string stem = absl::StrReplaceAll(spec.label, {{"//", ""}, {"/", "_"}, {":", "_"}});
  RETURN_IF_ERROR(MarkAsUnfinished(Cat(reports.split ? stem + "." : "", kUnfinishedName), reports));
  const fs::path logs = fs::absolute(reports.out / "logs");
  const bool debugging =
      std::ranges::count(spec.flags, "--pdb") + std::ranges::count(spec.flags, "--trace") > 0;
  const Step step{spec,
                  std::move(platform),
                  {.caller = caller,
                   .workspace = fs::current_path(),
                   .out = logs / stem,
                   .log_copy = logs / (stem + ".log"),
                   .filter = single.filter == spec.label ? "" : single.filter,
                   .fail_fast = single.fail_fast,
                   .interactive = debugging,
                   .debugging = debugging,
                   .deadline = single.timeout > 0 ? absl::Now() + absl::Seconds(single.timeout)
                                                  : absl::InfiniteFuture()}};
  Suite& suite = reports.extra_suites.emplace_back(RunStep(step));
  rmdir(step.settings.out.c_str());  // Unless the step wrote there.
  DescribeRepeat(single, suite.step);
  // A script may gather its steps in one folder, one call at a time.
  reports.keep_earlier_files = reports.split;
  return Aggregate(reports);
}

}  // namespace proctor
