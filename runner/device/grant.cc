#include "runner/device/grant.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runner/base/cores.h"
#include "runner/base/status.h"
#include "runner/device/amounts.h"
#include "runner/device/masks.h"
#include "runner/device/waiting.h"
#include "runner/platform/arch.h"

namespace proctor {
namespace {

// The distinct values of a field, in order.
std::string Distinct(const std::vector<Device>& devices, std::string Device::*field) {
  std::vector<std::string> values;
  for (const Device& device : devices) {
    const std::string& value = device.*field;
    if (!value.empty() && std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return absl::StrJoin(values, ", ");
}

// A device that tells no architecture matches none. That is right only for other vendors' names.
absl::Status CheckArchIsKnown(const std::vector<std::string>& archs, const Pool& pool) {
  const auto may_be_the_vendors = [&](const std::string& arch) {
    const std::string& prefix = pool.vendor.arch_prefix;
    return pool.vendor.cuda_driver || (!prefix.empty() && UsualArchName(arch).starts_with(prefix));
  };
  const auto arch = std::ranges::find_if(archs, may_be_the_vendors);
  if (arch == archs.end() || !Distinct(pool.devices, &Device::arch).empty())
    return absl::OkStatus();
  return Error("`archs` has ", *arch, ", and the driver does not tell what the devices have; ",
               "set PROCTOR_DEVICE_ARCH in the platform's env");
}

// Leaves the devices of the right architecture. If there is none, returns why to skip the step.
std::string GateOnArch(const std::vector<std::string>& archs, Pool& pool) {
  const std::string wanted = Cat("needs architecture ", absl::StrJoin(archs, " or "));
  const std::string found = Distinct(pool.devices, &Device::arch);
  const std::string models = Distinct(pool.devices, &Device::model);
  // A device too broken to tell its architecture is no reason to skip.
  std::erase_if(pool.devices, [&](const Device& device) {
    return !*ArchMatches(device.arch, archs) && (device.fault.empty() || !device.arch.empty());
  });
  if (!pool.devices.empty()) return "";
  return Cat(wanted, ", and the device (", models.empty() ? pool.vendor.name : models, ") ",
             found.empty() ? "reports none" : Cat("has ", found));
}

// Leaves the devices that the claim can use, and fails if they are too few.
absl::Status KeepUsable(const DeviceCount& wanted, uint64_t memory, std::vector<Device>& devices) {
  const size_t needed = wanted.all ? devices.size() : wanted.least;
  std::string problems;
  std::erase_if(devices, [&](const Device& device) {
    if (!device.fault.empty()) {
      Append(problems, "; device ", device.id, " is unhealthy: ", device.fault);
    } else if (device.memory != 0 && device.memory < memory) {
      Append(problems, "; device ", device.id, " has ", FormatMemory(device.memory),
             " in all, and device_memory is ", FormatMemory(memory));
    } else {
      return false;
    }
    return true;
  });
  if (devices.size() >= needed) return absl::OkStatus();
  return Error("the step needs ", Count(needed, "device"), ", and the pool has only ",
               devices.size(), " that it can use", problems, ". `proctor devices` shows the pool");
}

Claim MakeClaim(const DeviceRequest& request, const DeviceCount& wanted, uint64_t memory,
                const std::vector<Device>& devices, int slots, const Environment& environment) {
  // Memory that cannot be measured is safe only on a device that no other step uses.
  const bool unmeasured = memory != 0 && std::ranges::count(devices, 0U, &Device::memory) > 0;
  const bool alone =
      request.exclusive || unmeasured || std::ranges::any_of(devices, &Device::single_process);
  const int count = static_cast<int>(devices.size());
  const std::string user = ValueOf(environment, "USER");
  return {.step = request.step,
          .user = user.empty() ? Cat("user ", getuid()) : user,
          .devices = AsCandidates(devices),
          .least = wanted.all ? count : wanted.least,
          .most = wanted.all ? count : wanted.most,
          .slots = alone ? 1 : std::max(slots, 1),
          .memory = unmeasured ? 0 : memory,
          .locks = request.locks};
}

void DescribeDevices(const std::vector<Device>& devices, Grant& grant) {
  grant.device_model = Distinct(devices, &Device::model);
  if (!devices.empty()) grant.arch = devices.front().arch;
  if (!grant.arch.empty()) grant.variables["PROCTOR_DEVICE_ARCH"] = grant.arch;
}

// Each of the steps that share devices would start a spinning OpenMP thread for every core.
void ShareCores(const Claim& claim, size_t pool_size, const Environment& environment,
                Grant& grant) {
  if (claim.slots == 1 || claim.devices.empty() || environment.contains("OMP_NUM_THREADS")) return;
  grant.variables["OMP_NUM_THREADS"] =
      Cat(std::max<size_t>(1, UsableCores() / (pool_size * claim.slots)));
}

void HandOver(Pool pool, const Environment& environment, Grant& grant) {
  const Claim& claim = grant.lease->claim();
  grant.variables["MASTER_PORT"] = Cat(claim.port);
  ShareCores(claim, pool.devices.size(), environment, grant);
  std::erase_if(pool.devices, [&](const Device& device) {
    return std::ranges::count(claim.devices, device.key, &Candidate::key) == 0;
  });
  if (pool.devices.empty()) return;
  grant.variables.merge(MaskFor(pool.vendor, pool.devices, environment));
  grant.variables["PROCTOR_DEVICE_COUNT"] = Cat(pool.devices.size());
  grant.masks = pool.vendor.masks;
  std::ranges::copy(pool.vendor.stacked_masks, std::back_inserter(grant.masks));
  for (const auto& [name, value] : pool.numbering) {
    grant.variables[name] = value;
    grant.masks.push_back(name);
  }
  for (const Device& device : pool.devices) {
    grant.device_ids.push_back(device.id);
    grant.masks_of_each_device.push_back(MaskFor(pool.vendor, {device}, environment));
    grant.masks_of_each_device.back()["PROCTOR_DEVICE_COUNT"] = "1";
    grant.takes_one_process |= device.single_process;
  }
  grant.first_device = pool.devices.front();
  DescribeDevices(pool.devices, grant);
}

}  // namespace

absl::StatusOr<Grant> AcquireDevices(const DeviceRequest& request, const DeviceSettings& settings,
                                     const Environment& environment, absl::Time deadline,
                                     int cancel_fd) {
  ASSIGN_OR_RETURN(DeviceCount wanted, ParseDeviceCount(request.devices));
  ASSIGN_OR_RETURN(const uint64_t memory, ParseMemory(request.device_memory));
  RETURN_IF_ERROR(ArchMatches("", request.archs).status());
  if (wanted.least == 0 && (memory > 0 || request.exclusive)) wanted = {1, 1};

  Grant grant;
  Pool pool;
  if (wanted.least > 0 || !request.archs.empty()) {
    ASSIGN_OR_RETURN(pool, DiscoverPool(settings, environment));
    if (pool.devices.empty()) {
      grant.skip_reason = Cat("needs a device, and ", pool.why_empty);
      if (pool.vendor.name == kNoVendor) return grant;
      return Error("the step ", grant.skip_reason);
    }
    RETURN_IF_ERROR(CheckArchIsKnown(request.archs, pool));
    grant.skip_reason = GateOnArch(request.archs, pool);
    if (!grant.skip_reason.empty()) return grant;
    // Broken devices count here, since they are no reason to skip.
    if (settings.skips_for_too_few_devices && std::ssize(pool.devices) < wanted.least) {
      grant.skip_reason =
          Cat("needs ", Count(wanted.least, "device"), ", and the pool has ", pool.devices.size());
      return grant;
    }
    RETURN_IF_ERROR(CheckArchIsKnown(request.archs_of_skips, pool));
    RETURN_IF_ERROR(
        KeepUsable(wanted.least > 0 ? wanted : DeviceCount{1, 1}, memory, pool.devices));
    if (wanted.least == 0) DescribeDevices(std::exchange(pool.devices, {}), grant);
  }
  if (wanted.least == 0 && request.locks.empty()) return grant;

  Claim claim =
      MakeClaim(request, wanted, memory, pool.devices, settings.slots_per_device, environment);
  claim.hurry_from = HurryFrom(deadline);
  ASSIGN_OR_RETURN(grant.lease, Lease::Join(std::move(claim), request.workspace, environment));
  ASSIGN_OR_RETURN(grant.wait_seconds,
                   AwaitGrant(*grant.lease, pool, environment, deadline, cancel_fd));
  HandOver(std::move(pool), environment, grant);
  return grant;
}

}  // namespace proctor
