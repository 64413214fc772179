#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/device/device.h"
#include "runner/process/environment.h"

namespace proctor {

struct NvidiaDevices {
  // Each key is a UUID. Ids are numbers, in PCI order, if that order is sure to be CUDA's: when the
  // devices are whole, alike and healthy. Otherwise they are the UUIDs.
  std::vector<Device> devices;
  std::string driver;
};

// All of the host's devices, whatever the mask. Asks NVML, which answers in milliseconds; asks
// CUDA, which does not, only if NVML is missing or cannot tell CUDA's order.
absl::StatusOr<NvidiaDevices> ListNvidiaDevices(const Environment& environment);

}  // namespace proctor
