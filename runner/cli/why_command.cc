#include "runner/aggregate/last_report.h"
#include "runner/cli/command.h"
#include "runner/why/why.h"

namespace proctor {
namespace {

class WhyCommand : public Command {
 public:
  Usage Describe() override {
    CaseQuery& query = request_.query;
    return {
        .name = "why",
        .summary = "Find whether a case fails alone, after another case, or by chance",
        .example = "proctor why tests/test_ops.py::test_gemm --budget 600",
        .options = {
            {"case", &query.name, "The case's id in the report, or a part of it", true},
            {"--out", &out_, "The folder of the report (default: $XML_LOG_DIR, else proctor-out)"},
            {"--step", &query.step, "The step, if several have the case"},
            {"--platform", &query.platform, "The platform, if the report has several"},
            {"--budget", &request_.budget_seconds, "Seconds for all launches (default: 1800)"},
            {"--runs", &request_.runs, "How often at most to run it alone (default: 20)"},
            {"--json", &request_.json, "Print JSON"}}};
  }

  absl::StatusOr<ExitCode> Run() override {
    request_.out = out_.empty() ? UsualReportFolder() : fs::path(out_);
    return ExplainFailure(request_);
  }

 private:
  WhyRequest request_;
  std::string out_;
};

const Registered<WhyCommand> kWhyCommand;

}  // namespace
}  // namespace proctor
