#include "absl/strings/str_join.h"
#include "runner/cli/command.h"
#include "runner/cli/report_options.h"
#include "runner/cli/rerun_options.h"
#include "runner/cli/skipped_options.h"
#include "runner/direct_run/direct_run.h"

namespace proctor {
namespace {

class RunStepCommand : public Command {
 public:
  Usage Describe() override {
    StepSpec& spec = step_.spec;
    std::vector<std::string> frameworks;
    for (const Framework& framework : AllFrameworks()) {
      if (!framework.is_internal) frameworks.push_back(framework.name);
    }
    Usage usage{
        .name = "run",
        .summary = "Run one step with no Bazel",
        .example = "proctor run --platform metax --platforms ci --case-timeout 60 -- pytest tests",
        .options =
            {
                {"--platform", &step_.platform, "The platform (default: $PLATFORM)"},
                {"--platforms", &step_.platform_files, "The folder of your platform files"},
                {"--name", &spec.label,
                 "The step's name; a label makes entries for that step hold"},
                {"--framework", &step_.framework,
                 absl::StrJoin(frameworks, ", ") + " (default: by sight)", false, frameworks},
                {"--category", &spec.category, "A grouping in reports"},
                {"--filter", &step_.filter, "Run only the cases that match"},
                {"--fail-fast", &step_.fail_fast, "Stop at the first failure"},
                {"--env", &step_.env, "NAME=VALUE to set"},
                {"--unset-env", &spec.unset_env, "A variable to remove"},
                {"--source", &spec.source, "A shell script whose exports are taken over"},
                {"--setup", &spec.setup, "A command to run first"},
                {"--cwd", &spec.cwd, "The working directory"},
                {"--root", &spec.root, "The folder that case ids start from"},
                {"--launcher", &step_.launcher, "Words before the command, in one argument"},
                {"--imports", &spec.imports, "A folder to put on the import path"},
                {"--wheels", &spec.wheels,
                 "A glob of wheels; the one that fits is installed for the step"},
                {"--requirements", &spec.requirements,
                 "A requirement of pip's, or a file of them, for this step alone"},
                {"--preload", &spec.preload, "A module to import once, before workers are forked"},
                {"--allow-empty", &spec.allow_empty, "Collecting no case is a skip"},
                {"--isolate", &spec.isolate, "Give each case a process of its own"},
                {"--workers", &spec.workers, "How many processes run its cases: a number, or auto"},
                {"--spread-workers", &spec.spread_workers,
                 "Give each worker just one of its devices"},
                {"--devices", &spec.devices, "How many devices to lease: 2, 2-4 or all"},
                {"--archs", &spec.archs, "An architecture that it runs on: 80, >=90"},
                {"--device-memory", &spec.device_memory,
                 "Free memory that it needs on each device"},
                {"--exclusive", &spec.exclusive, "Be alone on the devices"},
                {"--locks", &spec.locks, "A name that only one step on the host may hold"},
                {"--sanitizer",
                 &spec.sanitizer,
                 "memcheck, racecheck, initcheck or synccheck",
                 false,
                 {"memcheck", "racecheck", "initcheck", "synccheck"}},
                {"--min-passed", &spec.min_passed, "Fewer passes is a failure"},
                {"--case-timeout", &spec.case_timeout, "Seconds for one case"},
                {"--timeout", &step_.timeout, "Seconds for the whole step"},
                {"--retries", &spec.retries, "Further tries for a failed case"},
                {"--expect-error", &spec.expect_error,
                 "The `Type: message` that it must fail with"},
                {"--expect-error-archs", &spec.expect_error_archs,
                 "An architecture where that error is expected"},
                {"--soft", &spec.soft, "Report a failure without failing"},
                {"--junit", &spec.junit, "A glob of the reports that a command writes"},
                {"--skip-pattern", &spec.skip_pattern, "Output that makes a command a skip"},
            },
        .trailing_words = &step_.words};
    rerun_.AddTo(usage);
    skipped_.AddTo(usage);
    reports_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    step_.spec.run_skipped = skipped_.RunSkipped();
    RETURN_IF_ERROR(rerun_.ApplyTo(step_));
    return RunDirectly(std::move(step_), reports_.ForAggregate());
  }

 private:
  DirectRun step_;
  RerunOptions rerun_;
  SkippedOptions skipped_;
  ReportOptions reports_;
};

const Registered<RunStepCommand> kRunStepCommand;

}  // namespace
}  // namespace proctor
