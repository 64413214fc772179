#include <iostream>

#include "runner/audit/audit.h"
#include "runner/base/status.h"
#include "runner/cli/command.h"
#include "runner/select/workspace.h"

namespace proctor {
namespace {

class AuditCommand : public Command {
 public:
  Usage Describe() override {
    return {.name = "audit",
            .summary = "Find stale, dead and too-wide skips; fix them, or write a first list",
            .example = "proctor audit --platforms ci --fix proctor-out",
            .options = {
                {"reports", &options_.reports,
                 "JUnit files or folders, best of runs with --run-skipped"},
                {"--platforms", &options_.platform_files,
                 "The folder of your platform files (default: those that .bazelrc names)"},
                {"--platform", &options_.platform, "Audit this platform alone"},
                {"--history", &options_.history, "A history file, which shows what is flaky"},
                {"--fail-on", &options_.fail_on,
                 "The kinds that exit 1 (default: stale,too-wide,dead,shadowed,expired); also "
                 "skipped-everywhere, unrun-file, idle-covers, flaky, all and none"},
                {"--fix", &options_.fix, "Remove and narrow entries in place"},
                {"--suggest", &suggest_, "Print a skip list for the cases that failed"},
                {"--complete", &options_.complete,
                 "The reports hold every step, on every platform and architecture that is run"},
                {"--no-bazel", &no_bazel_, "Do not ask Bazel for the workspace's steps"},
            }};
  }

  absl::StatusOr<ExitCode> Run() override {
    if (suggest_ && options_.fix) return Error("give either --suggest or --fix");
    if (suggest_) return Suggest(options_, std::cout);
    const auto root =
        FindWorkspaceRoot(options_.platform_files.empty() ? "." : options_.platform_files.front());
    if (root.ok() && !no_bazel_) AskBazel(*root);
    return Audit(options_, std::cout);
  }

 private:
  void AskBazel(const fs::path& root) {
    absl::StatusOr<WorkspaceSurvey> survey = SurveyWorkspace(root);
    if (!survey.ok()) {
      std::cerr << "proctor: warning: going on with no list of the workspace's steps: "
                << MessageOf(survey.status()) << '\n';
      return;
    }
    options_.workspace = *survey;
    if (!options_.platform_files.empty()) return;
    for (const std::string& file : survey->platform_files) {
      std::error_code ignored;
      options_.platform_files.push_back(
          (root / file).lexically_proximate(fs::current_path(ignored)));
    }
  }

  AuditOptions options_;
  bool suggest_ = false;
  bool no_bazel_ = false;
};

const Registered<AuditCommand> kAuditCommand;

}  // namespace
}  // namespace proctor
