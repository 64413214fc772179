#pragma once

// The files that tie a workspace to the rules. Each function adds only what is missing.

#include <string>

#include "absl/status/statusor.h"
#include "runner/init/additions.h"

namespace proctor {

// MODULE.bazel, WORKSPACE and .bazelignore. `release` is the folder with bin/ and rules/.
absl::Status AddRepository(const Project& project, const fs::path& release, Additions& additions);

// The filegroup of the platform files, and the line of .bazelrc that names it. Returns their
// folder.
std::string AddPlatformsFolder(const Project& project, Additions& additions);

// The first line of a new platform's file.
std::string PlatformTitleLine(const std::string& name);

// A platform file, its filegroup and the line of .bazelrc that names that. With no `name`, a
// workspace that has platform files gets nothing. Returns the platform to try, or nothing.
absl::StatusOr<std::string> AddPlatform(const Project& project, std::string name,
                                        Additions& additions);

}  // namespace proctor
