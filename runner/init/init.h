#pragma once

#include <ostream>
#include <string>

#include "absl/status/status.h"
#include "runner/base/file.h"

namespace proctor {

struct InitOptions {
  std::string folder = ".";
  std::string platform;
  bool dry_run = false;
  // The folder with bin/ and rules/.
  fs::path release;
};

// Makes a folder's Python tests and CTest builds steps of a workspace, which it starts if need be.
// It creates files and adds lines at the end of some, and changes no line that is there.
absl::Status InitProject(const InitOptions& options, std::ostream& out);

}  // namespace proctor
