#include <iostream>

#include "runner/base/status.h"
#include "runner/cli/command.h"
#include "runner/init/init.h"
#include "runner/process/release_folder.h"

namespace proctor {
namespace {

class InitCommand : public Command {
 public:
  Usage Describe() override {
    return {.name = "init",
            .summary = "Write the Bazel files and a platform file for a folder of tests",
            .example = "proctor init tests --platform metax",
            .options = {
                {"folder", &options_.folder, "The folder of tests (default: this one)"},
                {"--platform", &options_.platform, "The platform file to start (default: cpu)"},
                {"--dry-run", &options_.dry_run, "Print what would be written, and write nothing"},
            }};
  }

  absl::StatusOr<ExitCode> Run() override {
    options_.release = ReleaseFolder();
    RETURN_IF_ERROR(InitProject(options_, std::cout));
    return ExitCode::kOk;
  }

 private:
  InitOptions options_;
};

const Registered<InitCommand> kInitCommand;

}  // namespace
}  // namespace proctor
