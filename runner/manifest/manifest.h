#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"
#include "runner/manifest/config.h"

namespace proctor {

// The kernels that a library registers. Thousands of kernels share a few dozen configs, so each
// config is stored once.
struct KernelManifest {
  // Sorted and distinct.
  std::vector<KernelConfig> configs;
  // Each kernel's indexes into `configs`, sorted and distinct.
  std::map<std::string, std::vector<uint32_t>, std::less<>> kernels;
};

// Reads a JSON object from kernel names to lists of configs. An error names `file`, the line and
// the kernel.
absl::StatusOr<KernelManifest> ParseKernelManifest(std::string_view json, std::string_view file);

absl::StatusOr<KernelManifest> ReadKernelManifest(const fs::path& path);

// Replaces `baseline`, or the file that it links to, with `target` if that is well formed. Returns
// the file that it wrote.
absl::StatusOr<fs::path> AcceptAsBaseline(const fs::path& baseline, const fs::path& target);

}  // namespace proctor
