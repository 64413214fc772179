#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"

namespace proctor {

struct Changes {
  // From the workspace's root; those outside it start with `../`.
  std::vector<std::string> files;
  // Files that git does not know. Most are leftovers of a build, so they count only for the steps
  // that claim them.
  std::vector<std::string> untracked_files;
  // The commit that they were compared with, if any.
  std::string base;
};

// Reads one path a line, as `git diff --name-only` or `--name-status` prints them and as people
// save them. An error names `file` and the line.
absl::StatusOr<std::vector<std::string>> ParseFileList(std::string_view text,
                                                       std::string_view file);

// Paths in the list may start at the workspace's root or at that of its git repository.
absl::StatusOr<std::vector<std::string>> ReadFileList(const fs::path& list, const fs::path& root);

// What differs between the working tree and the merge base of HEAD and `revision`.
absl::StatusOr<Changes> ChangesSince(const std::string& revision, const fs::path& root);

// Fails if the commit has no such file.
absl::StatusOr<std::string> FileAtCommit(const std::string& commit, const std::string& path,
                                         const fs::path& root);

// The files below `root` that git tracks or would add. Outside git, all but the hidden ones.
std::vector<std::string> ListWorkspaceFiles(const fs::path& root);

}  // namespace proctor
