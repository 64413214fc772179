#pragma once

#include "runner/base/file.h"

namespace proctor {

// Writes the `proctor` package, which travels inside the binary, into `folder`.
absl::Status UnpackPythonPackage(const fs::path& folder);

}  // namespace proctor
