#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"
#include "runner/host_key/tree_digest.h"

namespace proctor {

struct TreeFile {
  std::string name;  // From the top of the tree; empty if the top is this file.
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  bool executable = false;
};

// The regular files in scope, sorted by name.
absl::StatusOr<std::vector<TreeFile>> WalkTree(const fs::path& top, Scope scope);

// Calls `job` with each number below `count`, on several threads if there are enough.
void ForEachInParallel(size_t count, const std::function<void(size_t)>& job);

}  // namespace proctor
