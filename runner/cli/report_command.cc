#include "runner/aggregate/aggregate.h"
#include "runner/cli/command.h"

namespace proctor {
namespace {

class ReportCommand : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "report",
        .summary = "Merge any JUnit files, folders or Bazel event logs into one set of reports",
        .example = "proctor report --out reports nvidia=results/h100 metax=results/c500",
        .options = {
            {"paths", &inputs_, "Files, folders or event logs; NAME=PATH names a path's platform"},
            {"--out", &out_, "Where the reports go (default: $XML_LOG_DIR, else proctor-out)"},
            {"--formats", &options_.formats, "Some of junit,html,markdown,json (default: all)"},
            {"--bep", &event_logs_, "A log that Bazel wrote with --build_event_json_file"},
            {"--split", &options_.split, "Write one XML file for each step, in place of junit.xml"},
            {"--baseline", &baseline_, "An earlier JUnit file or report folder to compare with"},
            {"--platform", &options_.platform, "The platform of reports that name none"},
        }};
  }

  absl::StatusOr<ExitCode> Run() override {
    options_.inputs.assign(inputs_.begin(), inputs_.end());
    options_.event_logs.assign(event_logs_.begin(), event_logs_.end());
    options_.out = out_;
    options_.baseline = baseline_;
    return Aggregate(options_);
  }

 private:
  AggregateOptions options_;
  std::vector<std::string> inputs_;
  std::vector<std::string> event_logs_;
  std::string out_;
  std::string baseline_;
};

const Registered<ReportCommand> kReportCommand;

}  // namespace
}  // namespace proctor
