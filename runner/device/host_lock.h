#pragma once

// Keeps a host's other steps off its cores while a benchmark times them.
//
// It is two bytes of one file in the lease folder, whose locks the kernel frees when their holder
// dies. A running step shares the second byte. A benchmark holds the first, which keeps new steps
// from starting, and waits for the second to be free. Every wait but that of one benchmark for
// another has an end, since noise only delays a verdict and a step that waits too long would fail.

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "runner/base/unique_fd.h"
#include "runner/process/environment.h"

namespace proctor {

struct HostLock {
  UniqueFd file;
  absl::Duration waited;
  std::string warning;  // Set if it gave up waiting.
};

struct HostWait {
  absl::Time deadline;  // Of the step's wait and run together.
  int cancel_fd = -1;   // The wait returns Cancelled once this is readable.
  std::function<void(std::string_view)> say;
};

// For an ordinary step. It costs three system calls, and holds nothing if the folder cannot be
// used.
absl::StatusOr<HostLock> ShareHost(const Environment& environment, const HostWait& wait);

absl::StatusOr<HostLock> TakeHost(const Environment& environment, const HostWait& wait);

}  // namespace proctor
