#pragma once

#include <csignal>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "runner/process/spawn.h"

namespace proctor {

// Runs a step's programs, streams their output to the log, and takes SIGINT,
// SIGTERM and SIGHUP so that there is time to write a report. No descendant outlives it. A process
// may have one, and no other children or threads while it lives.
class Supervisor {
 public:
  // The log is standard output, and `log_copy` too if it is not empty.
  static absl::StatusOr<std::unique_ptr<Supervisor>> Create(const std::string& log_copy,
                                                            absl::Time deadline);
  ~Supervisor();

  // For one of several workers. It reads and kills only what it started, and logs whole lines that
  // begin with `prefix`. Signals, the deadline and the log are this one's, which must outlive it.
  absl::StatusOr<std::unique_ptr<Supervisor>> Branch(std::string prefix);

  // Any number may run at once. They share the log.
  absl::StatusOr<pid_t> Start(Launch launch);
  // For the leader of a process group that another process has started for us.
  void Adopt(pid_t process) { own_leaders_.push_back(process); }
  pid_t leader() const { return own_leaders_.empty() ? 0 : own_leaders_.back(); }
  // Where its programs write, and where that is read.
  int output_fd() const { return output_.write_end.get(); }
  int reading_fd() const { return output_.read_end.get(); }
  // Each after its parent.
  std::vector<pid_t> ListProcesses() const;
  // Known once a Wait has seen it end.
  std::optional<ExitStatus> ExitOf(pid_t child) const;

  // Sleeps until there is output, a signal or input on `fds`, or until `until` or the deadline.
  void Wait(std::span<const int> fds, absl::Time until);
  // Logs and returns the next piece of output; empty if none is waiting.
  std::string_view ReadOutput();
  // The most pieces that can be waiting, so that draining ends though a daemon keeps writing.
  static constexpr int kPiecesInAFullPipe = 16;

  // Why the step must end now: a signal or the deadline. Empty while it need not.
  std::string StopReason() const;
  bool interrupted() const { return root_->signal_ != 0; }
  absl::Time deadline() const { return root_->deadline_; }
  void set_deadline(absl::Time deadline) { deadline_ = deadline; }
  // Readable when a signal has come.
  int signal_fd() const { return stop_signals_.get(); }

  // What runs now, a server started by a set-up command for instance, lives until the step ends.
  void KeepRunningProcesses();
  // Kills all else but `spared`.
  void KillProcesses(pid_t spared = 0);

  // While it is quiet, a branch logs none of the output that it reads.
  void set_quiet(bool is_quiet) { is_quiet_ = is_quiet; }
  bool is_quiet() const { return is_quiet_; }
  // Writes a line of our own to the log.
  void Say(std::string_view line);
  // Keeps this line below the log on the terminal, and out of the log's copy.
  void ShowStatus(std::string line);
  // The log is masked. While a program runs whose secrets are not yet known, it must wait.
  void HoldLog() { holds_log_ = true; }
  void ReleaseLog();
  // Not OK if some of the log could not be written.
  const absl::Status& log_status() const { return log_status_; }

 private:
  Supervisor() = default;
  void Log(std::string_view bytes);
  absl::Status OpenOutput();
  // Passes a branch's whole lines on, or all that it has.
  void LogLines(std::string_view bytes, bool is_end);
  void WriteLog(std::string_view bytes);

  Supervisor* root_ = this;
  std::string prefix_;
  std::string unended_line_;
  std::vector<pid_t> own_leaders_;
  bool is_quiet_ = false;
  std::string status_line_;
  absl::Time deadline_;
  sigset_t former_mask_;
  UniqueFd stop_signals_;
  UniqueFd child_signals_;
  UniqueFd log_copy_;
  Pipe output_;
  std::string buffer_;
  std::map<pid_t, std::optional<ExitStatus>> children_;
  int signal_ = 0;
  std::vector<pid_t> kept_;
  bool at_line_start_ = true;
  bool holds_log_ = false;
  std::string unwritten_log_;
  absl::Status log_status_;
};

// Whether a Supervisor of this process has been interrupted.
bool WasInterrupted();

}  // namespace proctor
