#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/exit_code.h"
#include "runner/base/file.h"

namespace proctor {

struct ImportOptions {
  std::string script;
  std::vector<std::string> arguments;
  bool dry_run = false;
  // The folder with bin/ and rules/.
  fs::path release;
};

// Writes a CI script's steps beside it, what it does on a platform into that platform's file, and
// the workspace's files as `proctor init` does. It runs nothing of the script, and only adds to
// files. kFailed if it has listed lines that it could not translate.
absl::StatusOr<ExitCode> ImportScript(const ImportOptions& options, std::ostream& out);

}  // namespace proctor
