#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/device/device.h"
#include "runner/platform/platform.h"
#include "runner/process/environment.h"

namespace proctor {

// What the platform says of devices.
struct DeviceSettings {
  // The platform's vendor. With no platform all of them, and the first that has devices is used.
  std::vector<Vendor> vendors;
  std::vector<std::string> listed_devices;
  int slots_per_device = 1;
  bool skips_for_too_few_devices = false;
};

inline DeviceSettings DeviceSettingsOf(const Platform& platform) {
  return {platform.vendors, platform.devices, platform.slots_per_device,
          platform.skips_for_too_few_devices};
}

// The devices that steps may lease: the host's or the listed ones, inside the caller's mask.
struct Pool {
  Vendor vendor;
  std::vector<Device> devices;
  std::string driver;
  std::string why_empty;  // With its remedy.
  // The variables that a step must have as they are here, for the ids to mean these devices.
  Environment numbering;
};

// Finding nothing is no error. A device listed twice is.
absl::StatusOr<Pool> DiscoverPool(const DeviceSettings& settings, const Environment& environment);

}  // namespace proctor
