#include "runner/device/nvidia.h"

#include <algorithm>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "runner/base/status.h"
#include "runner/device/driver_library.h"

namespace proctor {
namespace {

// From nvml.h and cuda.h, which a build host need not have.
constexpr int kSuccess = 0;
constexpr int kNvmlNoPermission = 4;
constexpr int kNvmlGpuIsLost = 15;
constexpr int kNvmlResetRequired = 16;
constexpr int kNvmlComputeProhibited = 2;
constexpr int kNvmlComputeExclusive = 3;
constexpr int kCudaCapabilityMajor = 75;
constexpr int kCudaCapabilityMinor = 76;

struct NvmlMemory {
  unsigned long long total, free, used;
};

std::string NvmlFault(int code) {
  if (code == kNvmlGpuIsLost) return "it has fallen off the bus";
  return code == kNvmlResetRequired ? "it needs a reset" : Cat("NVML fails with error ", code);
}

Device DescribeNvmlDevice(const DriverLibrary& nvml, void* handle) {
  Device device{.key = nvml.Text("nvmlDeviceGetUUID", handle),
                .model = nvml.Text("nvmlDeviceGetName", handle)};
  int major = 0;
  int minor = 0;
  if (nvml.Call("nvmlDeviceGetCudaComputeCapability", handle, &major, &minor) == kSuccess) {
    device.arch = Cat(major, minor);
  }
  device.uuid = device.key;
  NvmlMemory memory{};
  const int code = nvml.Call("nvmlDeviceGetMemoryInfo", handle, &memory);
  device.memory = memory.total;
  device.free_memory = memory.free;

  unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
  nvml.Call("nvmlDeviceGetRemappedRows", handle, &corrected, &uncorrected, &pending, &failed);
  int mode = 0;
  nvml.Call("nvmlDeviceGetComputeMode", handle, &mode);
  device.single_process = mode == kNvmlComputeExclusive;
  if (code == kNvmlGpuIsLost || code == kNvmlResetRequired) {
    device.fault = NvmlFault(code);
  } else if (failed != 0) {
    device.fault = "it has faulty memory that could not be remapped";
  } else if (mode == kNvmlComputeProhibited) {
    device.fault = "its compute mode is Prohibited";
  }
  return device;
}

// The device, or its parts if MIG has split it.
std::vector<Device> NvmlInstances(const DriverLibrary& nvml, void* handle) {
  const Device whole = DescribeNvmlDevice(nvml, handle);
  unsigned split = 0, pending = 0, most = 0;
  nvml.Call("nvmlDeviceGetMigMode", handle, &split, &pending);
  if (split == 0) return {whole};
  nvml.Call("nvmlDeviceGetMaxMigDeviceCount", handle, &most);
  std::vector<Device> parts;
  for (unsigned index = 0; index < most; ++index) {
    void* part = nullptr;
    if (nvml.Call("nvmlDeviceGetMigDeviceHandleByIndex", handle, index, &part) == kSuccess) {
      parts.push_back(DescribeNvmlDevice(nvml, part));
      parts.back().arch = whole.arch;
      parts.back().fault = whole.fault;
      // Before R470 this was its only name, and CUDA takes a split device for its first part.
      unsigned instance = 0, compute = 0;
      nvml.Call("nvmlDeviceGetGpuInstanceId", part, &instance);
      nvml.Call("nvmlDeviceGetComputeInstanceId", part, &compute);
      parts.back().other_names = {Cat("MIG-", whole.key, "/", instance, "/", compute)};
      if (parts.size() == 1) parts.back().other_names.push_back(whole.key);
    }
  }
  return parts;
}

absl::StatusOr<NvidiaDevices> AskNvml(const Environment& environment) {
  const DriverLibrary nvml("libnvidia-ml.so.1", environment);
  if (!nvml) return Error("libnvidia-ml.so.1 is not installed");
  if (const int code = nvml.Call("nvmlInit_v2"); code != kSuccess) return Error(NvmlFault(code));
  const absl::Cleanup shut_down = [&] { nvml.Call("nvmlShutdown"); };
  NvidiaDevices found{.driver = nvml.Text("nvmlSystemGetDriverVersion")};
  unsigned count = 0;
  nvml.Call("nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    void* handle = nullptr;
    const int code = nvml.Call("nvmlDeviceGetHandleByIndex_v2", index, &handle);
    if (code == kSuccess) {
      std::ranges::move(NvmlInstances(nvml, handle), std::back_inserter(found.devices));
    } else if (code != kNvmlNoPermission) {  // CUDA does not count what a cgroup hides.
      found.devices.push_back({.key = Cat("lost-", index), .fault = NvmlFault(code)});
    }
  }
  for (size_t i = 0; i < found.devices.size(); ++i) found.devices[i].ordinal = Cat(i);
  return found;
}

Device DescribeCudaDevice(const DriverLibrary& cuda, int ordinal) {
  int handle = 0, major = 0, minor = 0;
  char name[kDriverNameSize] = "";
  char uuid[16] = "";
  size_t memory = 0;
  cuda.Call("cuDeviceGet", &handle, ordinal);
  cuda.Call("cuDeviceGetName", +name, kDriverNameSize - 1, handle);
  cuda.Call("cuDeviceGetAttribute", &major, kCudaCapabilityMajor, handle);
  cuda.Call("cuDeviceGetAttribute", &minor, kCudaCapabilityMinor, handle);
  cuda.Call("cuDeviceTotalMem_v2", &memory, handle);
  std::string key = Cat(ordinal);
  if (cuda.Call("cuDeviceGetUuid", +uuid, handle) == kSuccess) {
    key = absl::BytesToHexString({uuid, sizeof uuid});
    for (const int dash : {20, 16, 12, 8}) key.insert(dash, "-");
    key.insert(0, "GPU-");
  }
  // CUDA tells free memory only to a process that takes some.
  return {.key = key,
          .ordinal = Cat(ordinal),
          .uuid = key,
          .model = name,
          .arch = Cat(major, minor),
          .memory = memory,
          .free_memory = memory};
}

absl::StatusOr<NvidiaDevices> AskCuda(const Environment& environment) {
  const DriverLibrary cuda("libcuda.so.1", environment);
  if (!cuda) return Error("libcuda.so.1 is not installed");
  // cuInit reads these from this process's environment.
  const Environment own = CurrentEnvironment();
  const auto take_from = [](const Environment& from, const char* name) {
    from.contains(name) ? setenv(name, ValueOf(from, name).c_str(), 1) : unsetenv(name);
  };
  take_from({}, "CUDA_VISIBLE_DEVICES");
  take_from(environment, "CUDA_DEVICE_ORDER");
  const int code = cuda.Call("cuInit", 0U);
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}) take_from(own, name);
  if (code != kSuccess) return Error("cuInit fails with error ", code);

  int count = 0, version = 0;
  cuda.Call("cuDeviceGetCount", &count);
  cuda.Call("cuDriverGetVersion", &version);
  NvidiaDevices found{.driver = Cat("CUDA ", version / 1000, ".", version % 1000 / 10)};
  for (int i = 0; i < count; ++i) found.devices.push_back(DescribeCudaDevice(cuda, i));
  return found;
}

bool AreInterchangeable(const std::vector<Device>& devices) {
  return std::ranges::all_of(devices, [&](const Device& device) {
    return device.model == devices[0].model && device.fault.empty() &&
           !device.key.starts_with("MIG-");
  });
}

}  // namespace

absl::StatusOr<NvidiaDevices> ListNvidiaDevices(const Environment& environment) {
  absl::StatusOr<NvidiaDevices> found = AskNvml(environment);
  if (!found.ok()) {
    const std::string nvml_problem = MessageOf(found.status());
    found = AskCuda(environment);
    if (!found.ok()) return Error(nvml_problem, ", and ", found.status().message());
  }
  const bool by_number = AreInterchangeable(found->devices);
  for (Device& device : found->devices) device.id = by_number ? device.ordinal : device.key;
  if (by_number) return found;

  // A caller's mask counts in CUDA's order, which by default puts the fastest device first.
  if (const absl::StatusOr<NvidiaDevices> cuda = AskCuda(environment); cuda.ok()) {
    for (Device& device : found->devices) {
      const auto same = std::ranges::find_if(cuda->devices, [&](const Device& seen) {
        return seen.key == device.key || std::ranges::count(device.other_names, seen.key) > 0;
      });
      device.ordinal = same == cuda->devices.end() ? "" : same->ordinal;
    }
  }
  return found;
}

}  // namespace proctor
