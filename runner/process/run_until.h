#pragma once

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "runner/process/capture.h"
#include "runner/process/signal_relay.h"

namespace proctor {

// Runs one of our own commands, which ends in good order at SIGINT, and returns what it printed in
// `out`. It is stopped at the deadline, which gives DeadlineExceeded, or at a signal to this
// process, which gives Cancelled.
absl::StatusOr<Captured> RunUntil(Launch launch, absl::Time deadline, const SignalRelay& signals);

}  // namespace proctor
