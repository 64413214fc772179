#include "runner/step/benchmark_step.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/device/amounts.h"

namespace proctor {
namespace {

// A file of fields that each end in a null byte.
constexpr char kBenchmarkStepVariable[] = "PROCTOR_BENCHMARK_STEP";

}  // namespace

bool IsBenchmarkOnDevices(const StepSpec& spec) {
  return IsBenchmark(spec) && (ParseDeviceCount(spec.devices).value_or(DeviceCount()).least > 0 ||
                               ParseMemory(spec.device_memory).value_or(0) > 0);
}

absl::StatusOr<HostLock> EnterHost(const Step& step, bool has_devices,
                                   const Environment& environment, Supervisor& supervisor) {
  // It runs inside a step, which has entered, and the two would wait for each other.
  if (step.settings.caller.contains("PROCTOR_TMP")) return HostLock();
  const HostWait wait{step.settings.last_deadline, supervisor.signal_fd(),
                      [&](std::string_view line) { supervisor.Say(line); }};
  ASSIGN_OR_RETURN(HostLock lock, IsBenchmark(step.spec) && !has_devices
                                      ? TakeHost(environment, wait)
                                      : ShareHost(environment, wait));
  supervisor.set_deadline(
      std::min(supervisor.deadline() + lock.waited, step.settings.last_deadline));
  return lock;
}

absl::Status PrepareBenchmarkStep(const Step& step, absl::Time deadline, const fs::path& scratch,
                                  Environment& environment) {
  environment[kResultVariable] = scratch / "result.json";
  environment[kBenchmarkStepVariable] = scratch / "benchmark_step";
  std::string fields;
  for (const std::string& field :
       {step.spec.label, step.spec.run_skipped, Cat(step.spec.case_timeout), step.settings.filter,
        absl::FormatTime(deadline, absl::UTCTimeZone()), PlatformToJson(step.platform)}) {
    fields.append(field).push_back('\0');
  }
  return WriteFile(environment[kBenchmarkStepVariable], fields);
}

absl::StatusOr<Step> ReadBenchmarkStep(const Environment& environment) {
  const std::string text = ReadFile(ValueOf(environment, kBenchmarkStepVariable)).value_or("");
  const std::vector<std::string_view> fields = Split(text, '\0');
  Step step;
  if (fields.size() != 7 ||
      !absl::ParseTime(absl::RFC3339_full, AbslView(fields[4]), &step.settings.deadline, nullptr)) {
    return Error("this command is for steps; use `proctor benchmark`");
  }
  step.spec.label = fields[0];
  step.spec.run_skipped = fields[1];
  step.spec.case_timeout = std::atof(fields[2].data());
  step.settings.filter = fields[3];
  ASSIGN_OR_RETURN(step.platform, PlatformFromJson(fields[5]));
  return step;
}

}  // namespace proctor
