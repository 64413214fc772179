#pragma once

#include <span>
#include <string>
#include <vector>

#include "runner/aggregate/output_folder.h"
#include "runner/base/file.h"

namespace proctor {

struct ReportFile {
  fs::path path;
  std::string platform;     // If the user named one for it.
  std::string output_name;  // Its name in the output folder, if it is in there.
};

struct Inputs {
  std::vector<ReportFile> reports;  // Each once, and a folder's in order of name.
  std::vector<fs::path> event_logs;
  std::vector<fs::path> empty_folders;
  bool searched_out = false;                 // A folder is the output folder, or contains it.
  std::vector<std::string> ignored_outputs;  // By their names in the output folder.
};

// Searches folders for *.xml. Leaves out what is no result of its own there: collected logs,
// Bazel's earlier attempts, and what we wrote to `out` unless the folder has nothing else.
absl::StatusOr<Inputs> FindInputs(std::span<const fs::path> paths, const OutputFolder& out);

// Whether the file starts as the JUnit files that we write do.
bool IsOurJunitFile(const fs::path& path);

}  // namespace proctor
