#pragma once

#include <span>
#include <string>
#include <vector>

#include "runner/aggregate/output_folder.h"
#include "runner/base/file.h"

namespace proctor {

struct ReportFile {
  std::string path;
  std::string platform;  // If the user named one for it.
  std::string real_path;
  std::string output_name;  // Its name in the output folder, if it is in there.
  bool is_named = false;    // By the user; else a search found it.
  // What a merge of it, which is left out, was told.
  std::string earlier_platform;
};

struct Inputs {
  std::vector<ReportFile> reports;  // Each once, and a folder's in order of name.
  std::vector<fs::path> event_logs;
  // For each folder that gave no report: its path, and why.
  std::vector<std::pair<std::string, std::string>> empty_folders;
  bool searched_out = false;  // A search took in the output folder.
  bool named_out = false;     // It is one of the paths.
  std::vector<std::string> warnings;
};

// Searches folders for *.xml. Leaves out what is no result of its own there: collected logs,
// Bazel's earlier attempts, and a merge in place, if it is in `out` or its sources are found too.
// `out` may be null.
absl::StatusOr<Inputs> FindInputs(std::span<const fs::path> paths, const OutputFolder* out);

}  // namespace proctor
