#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runner/base/file.h"
#include "runner/framework/events.h"
#include "runner/framework/last_failures.h"
#include "runner/process/supervisor.h"

namespace proctor {

class WarmProcess;

// A step's command with every variable expanded.
struct Invocation {
  std::vector<std::string> launcher;
  std::vector<std::string> command;
  std::vector<std::string> flags;
  Environment environment;
  std::string cwd;
  fs::path scratch;
  // For a framework that times its cases, and adds those that the chosen ones need, by itself.
  double case_timeout = 0;
  int shard_index = 0;
  int shard_count = 0;
  std::function<bool(const CaseName&)> is_skipped;
  bool interactive = false;
  int workers = 1;  // For a framework that runs several cases at once by itself.
  // Those of `environment` in which one of the step's `workers` differs from the others.
  Environment worker_variables;
  std::shared_ptr<WarmProcess> warm_process;
  std::shared_ptr<LastFailures> last_failures = std::make_shared<LastFailures>();
  bool needs_many_launches = false;  // So the first is to leave a warm process.

  Launch ToLaunch(const std::vector<std::string>& more_flags = {}) const {
    Launch launch{launcher, environment, cwd, {}, interactive};
    for (const auto* words : {&command, &flags, &more_flags}) {
      launch.words.insert(launch.words.end(), words->begin(), words->end());
    }
    return launch;
  }
};

// Builds a framework's command and turns what it does into events. It never decides on a restart.
class Adapter {
 public:
  virtual ~Adapter() = default;

  // Starts the framework, or a new worker of it. `events` must last until the next call.
  virtual absl::Status Begin(Events& events) = 0;
  // Where its events come, besides the supervisor's output.
  virtual std::vector<int> fds() const = 0;
  // Reports what has happened. Does not wait.
  virtual void Read() = 0;
  // Set once the process that runs the cases, or its launcher, has ended.
  virtual std::optional<ExitStatus> exit_status() const = 0;
  // Adds the stacks of the worker, or of all if it is negative, to their last output.
  virtual void DumpStacks(int /*worker*/) {}
  // To a Question; no value stands for no.
  virtual void Answer(int /*worker*/, std::optional<size_t> /*value*/) {}
  // Kills one of several workers that share the cases.
  virtual void Kill(int /*worker*/) {}
  // Kills what is left, and reports what it had already said, and its last output.
  virtual void End() = 0;
  // Sees to it that a report which the user asked of the framework has all of `cases`. It has them
  // already if the step took `one_whole_launch`.
  virtual absl::Status CompleteOwnReport(const std::vector<Case>& /*cases*/,
                                         bool /*one_whole_launch*/) {
    return absl::OkStatus();
  }
};

using AdapterMaker = absl::StatusOr<std::unique_ptr<Adapter>> (*)(Invocation, Supervisor&);

// By the names of their frameworks.
inline std::map<std::string, AdapterMaker>& AdapterMakers() {
  static std::map<std::string, AdapterMaker> makers;
  return makers;
}

// Each adapter's file ends with one of these.
struct RegisteredAdapter {
  RegisteredAdapter(const char* framework, AdapterMaker make) { AdapterMakers()[framework] = make; }
};

}  // namespace proctor
