#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "runner/device/lease.h"
#include "runner/device/pool.h"
#include "runner/process/environment.h"

namespace proctor {

// A step's attributes, as its user wrote them.
struct DeviceRequest {
  std::string step;
  std::string devices;        // "", "2", "2-4" or "all".
  std::string device_memory;  // "", "20GiB", "512M".
  std::vector<std::string> archs;
  std::vector<std::string> locks;
  bool exclusive = false;
  std::string workspace;  // Labels repeat between projects.
  std::vector<std::string> archs_of_skips;
};

// What a step may use until this is destroyed.
struct Grant {
  // The masks, PROCTOR_DEVICE_COUNT, PROCTOR_DEVICE_ARCH, MASTER_PORT and OMP_NUM_THREADS.
  Environment variables;
  // The variables that a step which leased devices must leave alone.
  std::vector<std::string> masks;
  std::vector<std::string> device_ids;
  // For each device, the variables that confine a process to it.
  std::vector<Environment> masks_of_each_device;
  Device first_device;
  bool takes_one_process = false;
  std::string device_model;
  std::string arch;
  double wait_seconds = 0;
  // Set if a gate skipped the step; nothing is held then.
  std::string skip_reason;
  std::unique_ptr<Lease> lease;
};

// Applies the gates, then waits for all of the devices and locks, saying so on standard output.
// Returns DeadlineExceeded, naming the holders, or Cancelled once `cancel_fd` is readable (-1 is
// never). Costs nothing for a step that asks for nothing.
absl::StatusOr<Grant> AcquireDevices(const DeviceRequest& request, const DeviceSettings& settings,
                                     const Environment& environment, absl::Time deadline,
                                     int cancel_fd);

}  // namespace proctor
