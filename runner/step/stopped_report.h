#pragma once

// Bazel throws away the report of a step that it stops. So the step leaves a copy for `proctor
// test`, in a place that both can work out: a variable would enter the step's cache key.

#include <string_view>

#include "runner/base/file.h"
#include "runner/junit/model.h"
#include "runner/process/environment.h"

namespace proctor {

// It exists while `proctor test` runs. Bazel's sandboxes may write there. A step must never create
// it: one that is not private would be left there, and no later run could use it.
fs::path FolderOfStoppedReports();

// Whether the folder exists, and no other user can reach into it.
bool CanUseStoppedReports();

// `shard` and `run` count from 1. A file with `.log-path` added to the name says where the log is.
fs::path PathOfStoppedReport(const fs::path& execution_root, std::string_view label, int shard,
                             int run);

// `environment` is as Bazel set it. Empty if `proctor test` is not running.
fs::path PathOfProgress(const fs::path& workspace, const Environment& environment);
// How the names of one workspace's progress files begin.
std::string PrefixOfProgress(const fs::path& workspace);

void LeaveStoppedReport(const Environment& environment, const Suite& suite);

}  // namespace proctor
