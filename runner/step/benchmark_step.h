#pragma once

// What the runner does for a step of the framework `benchmark`, whose command is our own.

#include "absl/status/statusor.h"
#include "runner/device/host_lock.h"
#include "runner/process/supervisor.h"
#include "runner/step/step.h"

namespace proctor {

inline constexpr char kResultVariable[] = "PROCTOR_RESULT";

inline bool IsBenchmark(const StepSpec& spec) { return spec.framework->name == "benchmark"; }

// A benchmark that leases devices is alone on them.
bool IsBenchmarkOnDevices(const StepSpec& spec);

// For every step, once it has its lease. A benchmark with no device takes the host, and any other
// step shares it. The wait puts the supervisor's deadline off.
absl::StatusOr<HostLock> EnterHost(const Step& step, bool has_devices,
                                   const Environment& environment, Supervisor& supervisor);

// Sets $PROCTOR_RESULT, and hands the command what says which benchmarks count, with which
// tolerances, and until when.
absl::Status PrepareBenchmarkStep(const Step& step, absl::Time deadline, const fs::path& scratch,
                                  Environment& environment);

// That much of the step, in its command.
absl::StatusOr<Step> ReadBenchmarkStep(const Environment& environment);

}  // namespace proctor
