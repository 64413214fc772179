// The step runner: the executable of every step's test target, and //rules:adopt.

#include <cstdio>

#include "runner/base/exit_code.h"
#include "runner/base/status.h"
#include "runner/junit/writer.h"
#include "runner/masking/mask_files.h"
#include "runner/masking/mask_results.h"
#include "runner/process/secret_mask.h"
#include "runner/process/supervisor.h"
#include "runner/step/adopted_target.h"
#include "runner/step/bazel_contract.h"
#include "runner/step/run_step.h"
#include "runner/step/step_recorder.h"
#include "runner/step/stopped_report.h"

namespace proctor {
namespace {

void LearnSecretsOf(const StepSpec& spec) {
  for (const auto* words : {&spec.command, &spec.launcher, &spec.setup, &spec.requirements}) {
    KnownSecrets().LearnFromWords(*words);
  }
}

absl::StatusOr<ExitCode> Report(const Step& step, const Environment& environment, Suite& suite) {
  DescribeBazelRepeat(step, suite.step);
  MaskSecretsIn(suite);
  if (WasInterrupted()) LeaveStoppedReport(environment, suite);
  if (environment.contains("TEST_UNDECLARED_OUTPUTS_DIR"))
    MaskOutputs(step.settings.out, suite.step);
  if (const std::string report = ValueOf(environment, "XML_OUTPUT_FILE"); !report.empty()) {
    RETURN_IF_ERROR(WriteFile(report, WriteJunit({&suite, 1})));
  }
  return HasRedCase(suite) ? ExitCode::kFailed : ExitCode::kOk;
}

absl::StatusOr<ExitCode> RunUnderBazel(std::vector<std::string> arguments) {
  const Environment environment = CurrentEnvironment();
  ASSIGN_OR_RETURN(Step step, StepFromBazel(environment, std::move(arguments)));
  LearnSecretsOf(step.spec);
  StepRecorder recorder(step, ValueOf(environment, "XML_OUTPUT_FILE"));
  Suite suite = RunStep(step, &recorder);
  ASSIGN_OR_RETURN(const ExitCode code, Report(step, environment, suite));
  recorder.Finish(suite);
  return code;
}

// `words` is the whole command line.
absl::StatusOr<ExitCode> Adopt(std::span<char*> words) {
  if (words.size() < 2) return Error("pass this to `bazel test` as --run_under");
  const Environment environment = CurrentEnvironment();
  // It is a step already, or it is no test.
  if (environment.contains("PROCTOR_SPEC") || !environment.contains("TEST_TARGET")) {
    execv(words[1], &words[1]);
    return SystemError("cannot run ", words[1]);
  }
  ASSIGN_OR_RETURN(
      AdoptedTarget target,
      AdoptedTarget::FromBazel(words[0], environment, {words.begin() + 1, words.end()}));
  LearnSecretsOf(target.step().spec);
  Suite suite = target.Run();
  return Report(target.step(), environment, suite);
}

}  // namespace
}  // namespace proctor

int main(int argc, char** argv) {
  const absl::StatusOr<proctor::ExitCode> result =
      std::string_view(argv[0]).ends_with("/adopt")
          ? proctor::Adopt({argv, argv + argc})
          : proctor::RunUnderBazel({argv + 1, argv + argc});
  if (!result.ok()) {
    const std::string message = proctor::KnownSecrets().Masked(proctor::MessageOf(result.status()));
    std::fprintf(stderr, "[ERROR] %s\n", message.c_str());
  }
  return static_cast<int>(result.value_or(proctor::ExitCode::kCouldNotRun));
}
