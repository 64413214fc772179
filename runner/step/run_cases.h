#pragma once

#include "runner/device/host_share.h"
#include "runner/framework/adapter.h"
#include "runner/step/expectations.h"
#include "runner/step/worker_setup.h"

namespace proctor {

// Runs a framework that lists its cases, on the step's workers, until each case has a result.
absl::Status RunCases(const Step& step, Expectations& expectations, Invocation invocation,
                      WorkerSetup setup, HostShare& host, Supervisor& supervisor, Suite& suite);

}  // namespace proctor
