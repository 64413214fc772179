#include "runner/device/throttling.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runner/base/text.h"
#include "runner/device/driver_library.h"
#include "runner/device/nvidia.h"

namespace proctor {
namespace {

// From nvml.h. The other bits tell of an idle device, or of clocks that somebody chose.
constexpr std::pair<unsigned long long, const char*> kThrottleReasons[] = {
    {0x4, "the power cap"},
    {0x8, "a hardware slowdown"},
    {0x20 | 0x40, "its temperature"},
    {0x80, "the power brake"}};

}  // namespace

ThrottleWatch::ThrottleWatch(const Environment& step) {
  const std::string mask = ValueOf(step, "CUDA_VISIBLE_DEVICES");
  if (!step.contains("PROCTOR_DEVICE_COUNT") || mask.empty()) return;
  auto nvml = std::make_unique<DriverLibrary>("libnvidia-ml.so.1", step);
  if (!*nvml || nvml->Call("nvmlInit_v2") != 0) return;
  nvml_ = std::move(nvml);
  const NvidiaDevices host = ListNvidiaDevices(step).value_or(NvidiaDevices());
  const std::vector<std::string_view> leased = Split(mask, ',');
  for (const Device& device : host.devices) {
    void* handle = nullptr;
    if (std::ranges::count(leased, device.id) + std::ranges::count(leased, device.uuid) > 0 &&
        nvml_->Call("nvmlDeviceGetHandleByUUID", device.uuid.c_str(), &handle) == 0) {
      devices_.push_back(handle);
    }
  }
}

ThrottleWatch::~ThrottleWatch() {
  if (nvml_) nvml_->Call("nvmlShutdown");
}

void ThrottleWatch::Look() {
  unsigned long long found = 0;
  for (void* device : devices_) {
    unsigned long long reasons = 0;
    // Older drivers have it only under the second name.
    if (nvml_->Call("nvmlDeviceGetCurrentClocksEventReasons", device, &reasons) != 0)
      nvml_->Call("nvmlDeviceGetCurrentClocksThrottleReasons", device, &reasons);
    for (const auto& [bits, words] : kThrottleReasons) found |= reasons & bits;
  }
  ++looks_;
  throttled_looks_ += found != 0;
  reasons_ |= found;
}

std::string ThrottleWatch::Warning() const {
  std::vector<std::string> causes;
  for (const auto& [bits, words] : kThrottleReasons) {
    if ((reasons_ & bits) != 0) causes.push_back(words);
  }
  if (causes.empty()) return "";
  return Cat("the device's clocks were throttled by ", absl::StrJoin(causes, " and "), ", in ",
             WithCommas(throttled_looks_), " of ", Count(looks_, "reading"));
}

}  // namespace proctor
