#include "runner/base/status.h"
#include "runner/cli/command.h"
#include "runner/host_key/host_key.h"

namespace proctor {
namespace {

class HostKeyCommand : public Command {
 public:
  Usage Describe() override {
    return {.name = "host-key",
            .options = {
                {"--caller", &job_.caller, "The environment of the Bazel command", true},
                {"--platform", &job_.platform, "The platform, as JSON", true},
                {"--spec", &job_.spec, "The step; without it, the key that all steps share"},
                {"--shared-key", &job_.shared_key, "What need not be keyed again"},
                {"--inherit", &job_.inherited, "A variable that the step takes from the caller"},
                {"--test-env", &job_.test_env, "NAME=VALUE"},
                {"--file", &job_.files, "In pairs: a path in the runfiles, and the path now"},
                {"--platform-file", &job_.platform_files, "A file to leave out of source trees"},
                {"--out", &job_.out, "The key", true},
            }};
  }

  absl::StatusOr<ExitCode> Run() override {
    RETURN_IF_ERROR(WriteHostKey(job_));
    return ExitCode::kOk;
  }

 private:
  HostKeyJob job_;
};

const Registered<HostKeyCommand> kHostKeyCommand;

}  // namespace
}  // namespace proctor
