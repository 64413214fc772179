#include <iostream>

#include "runner/cli/command.h"
#include "runner/importer/import_script.h"
#include "runner/process/release_folder.h"

namespace proctor {
namespace {

class ImportCommand : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "import",
        .summary = "Turn a CI shell script into steps and platform files",
        .example = "proctor import qa/test.sh",
        .options =
            {
                {"script", &options_.script, "The script; its arguments follow --", true},
                {"--dry-run", &options_.dry_run, "Print what would be written, and write nothing"},
            },
        .trailing_words = &options_.arguments};
  }

  absl::StatusOr<ExitCode> Run() override {
    options_.release = ReleaseFolder();
    return ImportScript(options_, std::cout);
  }

 private:
  ImportOptions options_;
};

const Registered<ImportCommand> kImportCommand;

}  // namespace
}  // namespace proctor
