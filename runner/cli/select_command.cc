#include <iostream>

#include "runner/base/status.h"
#include "runner/cli/command.h"
#include "runner/cli/select_options.h"

namespace proctor {
namespace {

class SelectCommand : public Command {
 public:
  Usage Describe() override {
    Usage usage{
        .name = "select",
        .summary = "Print the steps that a change affects",
        .example = "proctor select --changed-since origin/main --ignore '*.md' //...",
        .options = {{"targets", &targets_, "The steps to choose from; the default is //..."},
                    {"--explain", &explain_, "Say why each step is there, after a #"}},
        .trailing_words = &bazel_flags_,
        .takes_patterns = true,
    };
    AddSelectOptions(options_, usage.options);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    if (targets_.empty()) targets_ = {"//..."};
    ASSIGN_OR_RETURN(const Selection selection, SelectSteps(options_, targets_, bazel_flags_));
    for (const auto& [label, why] : selection.steps) {
      std::cout << label << (explain_ ? Cat("  # ", why) : "") << '\n';
    }
    std::cerr << selection.summary << '\n';
    return ExitCode::kOk;
  }

 private:
  SelectOptions options_;
  std::vector<std::string> targets_;
  std::vector<std::string> bazel_flags_;
  bool explain_ = false;
};

const Registered<SelectCommand> kSelectCommand;

}  // namespace
}  // namespace proctor
