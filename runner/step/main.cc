// The step runner: the executable of every step's test target.

#include <cstdio>

#include "runner/base/exit_code.h"
#include "runner/base/status.h"
#include "runner/junit/writer.h"
#include "runner/step/bazel_contract.h"
#include "runner/step/run_step.h"

namespace proctor {
namespace {

absl::StatusOr<ExitCode> RunUnderBazel(std::vector<std::string> arguments) {
  const Environment environment = CurrentEnvironment();
  ASSIGN_OR_RETURN(const Step step, StepFromBazel(environment, std::move(arguments)));
  Suite suite = RunStep(step);
  DescribeBazelRepeat(step, suite.step);
  if (const std::string report = ValueOf(environment, "XML_OUTPUT_FILE"); !report.empty()) {
    RETURN_IF_ERROR(WriteFile(report, WriteJunit({&suite, 1})));
  }
  return HasRedCase(suite) ? ExitCode::kFailed : ExitCode::kOk;
}

}  // namespace
}  // namespace proctor

int main(int argc, char** argv) {
  const absl::StatusOr<proctor::ExitCode> result = proctor::RunUnderBazel({argv + 1, argv + argc});
  if (!result.ok())
    std::fprintf(stderr, "[ERROR] %s\n", proctor::MessageOf(result.status()).c_str());
  return static_cast<int>(result.value_or(proctor::ExitCode::kCouldNotRun));
}
