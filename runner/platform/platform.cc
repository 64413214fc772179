#include "runner/platform/platform.h"

#include <nlohmann/json.hpp>

#include "runner/base/status.h"

namespace proctor {

void to_json(nlohmann::json& json, const SkipPattern& pattern) {
  json = pattern.line.empty() ? nlohmann::json(pattern.text)
                              : nlohmann::json::array({pattern.text, pattern.line});
}
void from_json(const nlohmann::json& json, SkipPattern& pattern) {
  (json.is_array() ? json.at(0) : json).get_to(pattern.text);
  if (json.is_array()) json.at(1).get_to(pattern.line);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Vendor, name, masks, stacked_masks, numbering, two_tile_models,
                                   arch_prefix, fatal_patterns, cuda_driver, device_files,
                                   list_command, list_patterns, driver_files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Skip, reason, issue, until, expect, steps, archs, tests)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Override, steps, env, flags, atol, rtol, retries, case_timeout,
                                   workers, devices, tolerance, tests)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Platform, name, title, file, vendors, fatal_patterns, devices,
                                   slots_per_device, skips_for_too_few_devices, source, env,
                                   overrides, skips)

std::string PlatformToJson(const Platform& platform) {
  return nlohmann::json(platform).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

absl::StatusOr<Platform> PlatformFromJson(std::string_view text) {
  try {
    return nlohmann::json::parse(text).get<Platform>();
  } catch (const nlohmann::json::exception& error) {
    return Error("the compiled platform is damaged; run `bazel clean`: ", error.what());
  }
}

}  // namespace proctor
