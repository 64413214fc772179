#pragma once

// What a step finds on the host without naming it.

#include <string>

#include "absl/status/status.h"
#include "runner/host_key/key_lines.h"
#include "runner/platform/platform.h"
#include "runner/process/environment.h"

namespace proctor {

// The models, architectures and health of the devices, and the driver's version.
absl::Status AddDevices(const Platform& platform, Environment environment, KeyLines& key);

// What is on PATH and LD_LIBRARY_PATH, and all that the Python interpreter could import.
absl::Status AddSoftware(const Environment& environment, KeyLines& key);

// The same for one interpreter.
absl::Status AddInterpreter(const std::string& name, const Environment& environment, KeyLines& key);

}  // namespace proctor
