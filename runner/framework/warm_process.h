#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "runner/framework/channel.h"
#include "runner/process/environment.h"

namespace proctor {

// The runner's end of runner/python/proctor/_fork_server.py: a Python process that has done a
// step's imports, and forks its workers. The first launch of the step leaves it behind.
class WarmProcess {
 public:
  static absl::StatusOr<std::shared_ptr<WarmProcess>> Create();
  explicit WarmProcess(ChannelListener listener) : listener_(std::move(listener)) {}

  // Adds what asks a new process to leave a warm one, unless one is there or cannot be had.
  void Request(Environment& environment);
  std::vector<int> fds() const;
  // Does not wait.
  void Read();
  // It is of no use, and no other will be.
  void Discard() { is_impossible_ = true; }

  bool is_ready() const { return server_ && !is_impossible_; }
  pid_t pid() const { return server_ ? server_->peer() : 0; }
  absl::Time ready_since() const { return ready_since_; }
  // Why the step's `preload` cannot be used; said once.
  std::string TakeWarning() { return std::exchange(warning_, ""); }

  // Returns the leader of a new process group, which has `variables` and writes to `output`.
  std::optional<pid_t> Fork(const Environment& variables, int output);
  std::optional<ExitStatus> ExitOf(pid_t worker) const;

 private:
  ChannelListener listener_;
  std::optional<Channel> server_;
  std::vector<Channel> unnamed_;
  std::map<pid_t, std::optional<ExitStatus>> workers_;
  std::optional<pid_t> forked_;
  std::string warning_;
  absl::Time ready_since_ = absl::InfinitePast();
  bool is_impossible_ = false;
};

}  // namespace proctor
