#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/exit_code.h"
#include "runner/benchmark/gate.h"

namespace proctor {

// The options of `proctor benchmark`.
struct DirectGate {
  std::string reference;  // With a shell's quotes.
  std::string candidate;
  GateOptions gate;  // Its commands come from those two.
  std::string name = "benchmark";
  std::string devices;
  std::string platform;
  std::vector<std::string> platform_files;
  std::string junit;
  bool json = false;
};

// Runs the step that a `benchmark_test` would be, with no Bazel.
absl::StatusOr<ExitCode> RunGateDirectly(DirectGate call);

}  // namespace proctor
