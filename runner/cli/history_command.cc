#include <iostream>

#include "runner/base/status.h"
#include "runner/cli/command.h"
#include "runner/history/listing.h"

namespace proctor {
namespace {

class HistoryCommand : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "history",
        .summary = "List the flakiest, longest broken and slower cases, or one case's past",
        .example = "proctor history --platform metax history.db 'tests/test_ops.py::test_gemm*'",
        .options = {
            {"file", &file_, "The file that --history has written", true},
            {"pattern", &query_.pattern,
             "A case's id, or a part of ids or labels; * and ? are wild"},
            {"--platform", &query_.platform, "This platform alone"},
            {"--json", &json_, "Print every case that matches, as JSON"},
        }};
  }

  absl::StatusOr<ExitCode> Run() override {
    query_.file = file_;
    ASSIGN_OR_RETURN(const HistoryAnswer answer, QueryHistory(query_));
    std::cout << (json_ ? RenderHistoryJson(answer) : RenderHistoryText(answer));
    return ExitCode::kOk;
  }

 private:
  std::string file_;
  HistoryQuery query_;
  bool json_ = false;
};

const Registered<HistoryCommand> kHistoryCommand;

}  // namespace
}  // namespace proctor
