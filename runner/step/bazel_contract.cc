#include "runner/step/bazel_contract.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/device/case_times_file.h"
#include "runner/spec/test_timeouts.h"
#include "runner/step/added_files.h"
#include "runner/step/only_some_cases.h"
#include "runner/step/stopped_report.h"

namespace proctor {
namespace {

// Early enough to dump stacks and write the report before Bazel's own timeout.
absl::Time InnerDeadline(double timeout) {
  if (timeout <= 0) return absl::InfiniteFuture();
  return absl::Now() +
         absl::Seconds(timeout - std::clamp(timeout / 10, std::min(timeout / 4, 1.5), 8.0));
}

// Of a step that is `eternal` to Bazel. A --test_timeout that we are not told of is Bazel's to
// keep.
std::optional<int> WrittenTimeout(const StepSpec& spec, const std::string& told) {
  if (spec.run_timeout.empty()) return std::nullopt;
  const std::optional<TestTimeouts> timeouts =
      ParseTestTimeouts(told.empty() && spec.has_default_timeouts ? "-1" : told);
  if (!timeouts) return std::nullopt;
  return SecondsOfTimeout(*timeouts, spec.run_timeout);
}

// The spec lies below the execution root, which links to the workspace's files.
fs::path FindSourceRoot(const fs::path& spec_path, const std::string& build_file) {
  std::error_code error;
  const std::string real = fs::canonical(spec_path, error);
  const std::string build =
      fs::canonical(fs::path(real.substr(0, real.rfind("/bazel-out/"))) / build_file, error);
  return build.ends_with("/" + build_file) ? build.substr(0, build.size() - build_file.size() - 1)
                                           : "";
}

std::string Take(Environment& environment, const std::string& name) {
  const auto taken = environment.extract(name);
  return taken ? taken.mapped() : "";
}

}  // namespace

absl::StatusOr<Step> StepFromBazel(Environment environment, std::vector<std::string> arguments) {
  const std::string spec_path = Take(environment, "PROCTOR_SPEC");
  if (spec_path.empty())
    return Error("this is a step's runner; start it with `bazel test` or `bazel run`");
  Step step;
  ASSIGN_OR_RETURN(step.spec, ReadStepSpec(spec_path));
  ASSIGN_OR_RETURN(const std::string platform, ReadFile(Take(environment, "PROCTOR_SLICE")));
  ASSIGN_OR_RETURN(step.platform, PlatformFromJson(platform));
  step.settings.source_root = FindSourceRoot(spec_path, step.spec.build_file);
  RETURN_IF_ERROR(ReadBazelSettings(std::move(environment), std::move(arguments), step));
  RETURN_IF_ERROR(CheckAddsNoTestFile(step));
  return step;
}

absl::Status ReadBazelSettings(Environment environment, std::vector<std::string> arguments,
                               Step& step) {
  const auto take = [&](const std::string& name) { return Take(environment, name); };
  if (const std::string status_file = take("TEST_SHARD_STATUS_FILE"); !status_file.empty()) {
    close(open(status_file.c_str(), O_WRONLY | O_CREAT, 0666));
  }
  RunSettings& settings = step.settings;
  settings.workspace = fs::current_path();
  settings.progress_file = PathOfProgress(settings.source_root, environment);
  settings.scratch_parent = ValueOf(environment, "TEST_TMPDIR");
  settings.out = fs::absolute(environment.contains("TEST_UNDECLARED_OUTPUTS_DIR")
                                  ? environment["TEST_UNDECLARED_OUTPUTS_DIR"]
                                  : ".");
  settings.filter = take("TESTBRIDGE_TEST_ONLY");
  if (settings.filter == step.spec.label) settings.filter.clear();
  ASSIGN_OR_RETURN(auto chosen, ReadChosenCases(take(kChosenCasesVariable), step.spec.label));
  ChooseOnly(std::move(chosen), settings);
  settings.fail_fast = take("TESTBRIDGE_TEST_RUNNER_FAIL_FAST") == "1";
  settings.shard_index = std::atoi(take("TEST_SHARD_INDEX").c_str());
  settings.shard_count = std::atoi(take("TEST_TOTAL_SHARDS").c_str());
  settings.interactive = settings.debugging =
      environment.contains("BUILD_WORKING_DIRECTORY") &&
      (isatty(STDIN_FILENO) ||
       std::ranges::count(arguments, "--pdb") + std::ranges::count(arguments, "--trace") > 0);
  const std::optional<int> written = WrittenTimeout(step.spec, take(kTestTimeoutVariable));
  if (!settings.debugging && environment.contains("TEST_TIMEOUT")) {
    settings.deadline = settings.last_deadline =
        InnerDeadline(std::atof(environment["TEST_TIMEOUT"].c_str()));
    if (written) {
      settings.deadline = std::min(settings.deadline, absl::Now() + absl::Seconds(*written));
      environment["TEST_TIMEOUT"] = Cat(*written);
    }
  }
  settings.arguments = std::move(arguments);
  for (const char* name : {"GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS", "GTEST_SHARD_STATUS_FILE",
                           "TEST_PREMATURE_EXIT_FILE", "XML_OUTPUT_FILE"}) {
    take(name);
  }
  if (const fs::path times = CaseTimesPathFor(settings.source_root.native(), environment);
      access(times.c_str(), R_OK) == 0) {
    environment.emplace(kCaseTimesVariable, times);
  }
  environment.emplace("HOME", settings.scratch_parent);
  settings.caller = std::move(environment);
  return absl::OkStatus();
}

void DescribeBazelRepeat(const Step& step, StepFacts& facts) {
  const std::string& platform = step.platform.name;
  facts.repeat = Cat(platform.empty() ? "" : Cat("PLATFORM=", QuoteWord(platform), " "),
                     "bazel test ", QuoteWord(step.spec.label));
  if (step.spec.framework->can_skip_a_case) facts.repeat_filter = "--test_filter=";
}

}  // namespace proctor
