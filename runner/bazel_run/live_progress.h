#pragma once

#include <set>
#include <string>
#include <thread>

#include "runner/step/step_progress.h"

namespace proctor {

// While it lives, shows how far the cases of the steps that Bazel has started have come. On a
// terminal it keeps the last lines for that, below Bazel's own; elsewhere it prints plain lines.
class LiveProgress {
 public:
  explicit LiveProgress(const fs::path& workspace);
  ~LiveProgress();

 private:
  StepProgress Gather();
  void Draw(const StepProgress& progress);
  void Print(const StepProgress& progress);

  std::string prefix_;
  fs::file_time_type began_ = fs::file_time_type::clock::now();
  absl::Time plain_line_due_;
  std::set<std::string> failures_;
  std::vector<std::string> new_failures_;
  std::string last_failure_;
  int rows_ = 0;        // Of the terminal, once lines are kept there.
  Pipe until_the_end_;  // Closed then.
  std::thread thread_;
};

}  // namespace proctor
