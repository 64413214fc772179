#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "runner/base/file.h"
#include "runner/process/supervisor.h"

namespace proctor {

// How far one step, or all of a run's, have come.
struct StepProgress {
  size_t done = 0;
  size_t total = 0;
  size_t failed = 0;
  double seconds_left = 0;           // 0 if it is not known.
  std::vector<std::string> running;  // The one that has run longest comes first.
  double longest_seconds = 0;
  std::string last_failure;

  // "120 of 1514 done, 2 failed, about 12 s left"
  std::string Counts() const;
  // "16 running, for 3 s: a.py::test_x"
  std::string Running() const;
  std::string Line() const;  // Both.

  std::string Serialise() const;
  static StepProgress Parse(std::string_view text);
};

// In a log that is no terminal.
inline constexpr absl::Duration kBetweenPlainLines = absl::Seconds(30);

// As much of it as one line of the terminal on `fd` takes, with no control character.
std::string FitToTerminal(std::string_view text, int fd);

// Shows a step's progress in its own log, and leaves it in a file for `proctor test`.
class ProgressDisplay {
 public:
  // `file` may be empty. With one worker, the log has the framework's own account.
  ProgressDisplay(Supervisor& supervisor, bool uses_log, fs::path file, absl::Time now);
  ~ProgressDisplay() { supervisor_.ShowStatus(""); }

  absl::Time due() const { return due_; }
  void Show(const StepProgress& progress, absl::Time now);

 private:
  Supervisor& supervisor_;
  bool uses_log_;
  bool is_terminal_;
  fs::path file_;
  absl::Time due_ = absl::InfiniteFuture();
  absl::Time plain_line_due_;
};

}  // namespace proctor
