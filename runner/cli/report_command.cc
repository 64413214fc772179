#include "runner/aggregate/aggregate.h"
#include "runner/cli/command.h"
#include "runner/cli/report_options.h"

namespace proctor {
namespace {

class ReportCommand : public Command {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "report",
        .summary = "Merge any JUnit files, folders or Bazel event logs into one set of reports",
        .example = "proctor report --out reports nvidia=results/h100 metax=results/c500",
        .options = {
            {"paths", &inputs_, "Files, folders or event logs; NAME=PATH names a path's platform"},
            {"--bep", &event_logs_, "A log that Bazel wrote with --build_event_json_file"},
            {"--platform", &platform_, "The platform of reports that name none"},
        }};
    reports_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    AggregateOptions options = reports_.ForAggregate();
    options.inputs.assign(inputs_.begin(), inputs_.end());
    options.event_logs.assign(event_logs_.begin(), event_logs_.end());
    options.platform = platform_;
    options.choice_of_steps = "report";
    return Aggregate(options);
  }

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> event_logs_;
  std::string platform_;
  ReportOptions reports_;
};

const Registered<ReportCommand> kReportCommand;

}  // namespace
}  // namespace proctor
