#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "runner/benchmark/result_file.h"
#include "runner/device/throttling.h"
#include "runner/process/supervisor.h"

namespace proctor {

// The name of the one benchmark of a command that writes no figures.
inline constexpr char kWallTime[] = "wall_time";

// The reference or the candidate, which runs once in each round.
class TimedCommand {
 public:
  // `role` is "reference" or "candidate". Both may have the same `result_path`.
  TimedCommand(std::string role, std::vector<std::string> words, std::string result_path,
               Supervisor& supervisor, ThrottleWatch& throttling);

  // The first run, which fills caches. It shows how to get the figures, and only its errors count.
  absl::Status WarmUp(absl::Duration limit);
  absl::StatusOr<std::vector<Figure>> Measure(absl::Duration limit);

  bool writes_figures() const { return writes_figures_; }
  // The head and the tail of what its last run printed.
  const std::string& output() const { return output_; }

 private:
  // Returns its seconds.
  absl::StatusOr<double> RunOnce(absl::Duration limit);
  // Empty if the last run wrote none.
  std::string WrittenFile() const;
  absl::StatusOr<std::vector<Figure>> ReadFigures(const std::string& path) const;
  absl::Status AskFrameworkForFigures(absl::Duration limit);

  std::string role_;
  Launch launch_;
  std::string result_path_;
  std::string framework_path_;  // Where we ask a framework to write.
  Supervisor& supervisor_;
  ThrottleWatch& throttling_;
  bool writes_figures_ = false;
  std::string remedy_;  // For a run that writes nothing.
  std::string output_;
  std::vector<Figure> errors_of_warm_up_;
};

}  // namespace proctor
