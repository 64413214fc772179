#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/platform/skip.h"
#include "runner/platform/vendor.h"

namespace proctor {

// In the order written; each value may refer to earlier ones.
using Assignments = std::vector<std::pair<std::string, std::string>>;

// Run-time attributes that a platform changes for some steps.
struct Override {
  std::vector<std::string> steps;  // Empty: all.
  Assignments env;
  std::vector<std::string> flags;
  std::string atol;
  std::string rtol;
  int retries = -1;
  double case_timeout = -1;
  std::string workers;
  std::string devices;
  double tolerance = -1;           // Of benchmarks: 0.02 for 2%.
  std::vector<std::string> tests;  // Patterns for the benchmarks that get it. Empty: all.
};

// A platform file merged over those that it extends.
struct Platform {
  std::string name;  // Empty if no platform is selected.
  std::string title;
  std::string file;
  // The platform's own vendor; or all of them if it names none, and the host decides.
  std::vector<Vendor> vendors;
  // Of all vendors: many copy CUDA's messages.
  std::vector<std::string> fatal_patterns;
  std::vector<std::string> devices;
  int slots_per_device = 1;
  bool skips_for_too_few_devices = false;
  std::vector<std::string> source;
  Assignments env;
  std::vector<Override> overrides;
  std::vector<Skip> skips;
};

// The form in which build actions hand a platform to steps.
std::string PlatformToJson(const Platform& platform);
absl::StatusOr<Platform> PlatformFromJson(std::string_view text);

}  // namespace proctor
