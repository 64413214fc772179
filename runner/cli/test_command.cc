#include "runner/bazel_run/bazel_run.h"
#include "runner/cli/command.h"
#include "runner/cli/report_options.h"
#include "runner/cli/rerun_options.h"
#include "runner/cli/select_options.h"
#include "runner/cli/skipped_options.h"

namespace proctor {
namespace {

class TestCommand : public Command {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "test",
        .summary = "Run steps with Bazel, and merge their results",
        .example = "proctor test --platform metax //qa/... -- --test_tag_filters=sanity",
        .options = {{"targets", &suite_.targets, "Bazel target patterns"},
                    {"--platform", &suite_.platform, "The platform (default: $PLATFORM)"},
                    {"--fail-fast", &suite_.fail_fast, "Stop all steps at the first that fails"},
                    {"--explain", &suite_.explain, "Say why each step ran and was not cached"},
                    {"--partition", &suite_.partition,
                     "K/N: run the Kth of N parts; `proctor report` merges them"},
                    {"--inherit-env", &suite_.inherit_env,
                     "Pass on the variables that match: 'NVTE_*'"}},
        .trailing_words = &suite_.bazel_flags,
        .takes_patterns = true};
    AddSelectOptions(suite_.select, usage.options);
    rerun_.AddTo(usage);
    skipped_.AddTo(usage);
    reports_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    suite_.run_skipped = skipped_.RunSkipped();
    RETURN_IF_ERROR(rerun_.ApplyTo(suite_));
    return RunWithBazel(suite_, reports_.ForAggregate());
  }

 private:
  BazelRun suite_;
  RerunOptions rerun_;
  SkippedOptions skipped_;
  ReportOptions reports_;
};

const Registered<TestCommand> kTestCommand;

}  // namespace
}  // namespace proctor
