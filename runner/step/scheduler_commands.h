#pragma once

#include <deque>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace proctor {

// What the CaseScheduler asks of whoever drives it.
struct SchedulerCommand {
  enum class Kind {
    kLaunch,      // `value` is 1 if it starts beside another.
    kWait,        // For events, or until `until`.
    kDumpStacks,  // Of `worker`, or of all if it is negative.
    kKill,        // `worker`
    kAnswer,      // `worker`, with `value`.
    kEndLaunch,   // Kill what is left of it, and report its last events.
    kLog,         // `line`
    kFinish,
  };
  Kind kind;
  int lane = 0;  // Which of the step's `workers`.
  int worker = -1;
  std::optional<size_t> value;
  absl::Time until;
  std::string line;
};

struct SchedulerCommands : std::deque<SchedulerCommand> {
  void Log(std::string line) {
    push_back({.kind = SchedulerCommand::Kind::kLog, .line = std::move(line)});
  }
};

}  // namespace proctor
