#pragma once

namespace proctor {

enum class ExitCode {
  kOk = 0,
  kFailed = 1,       // Tests or a gate failed.
  kCouldNotRun = 2,  // The command could not do its job.
};

}  // namespace proctor
