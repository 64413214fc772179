#include "runner/process/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/process/descendants.h"
#include "runner/process/secret_mask.h"

namespace proctor {
namespace {

constexpr size_t kPieceSize = 64 << 10;

constexpr char kEraseLine[] = "\r\x1B[K";

bool was_interrupted = false;

UniqueFd TakeSignals(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

int LastSignal(const UniqueFd& signals) {
  signalfd_siginfo received{};
  while (read(signals.get(), &received, sizeof received) > 0) {
  }
  return received.ssi_signo;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Supervisor>> Supervisor::Create(const std::string& log_copy,
                                                               absl::Time deadline) {
  std::unique_ptr<Supervisor> supervisor(new Supervisor);
  supervisor->deadline_ = deadline;
  AdoptOrphans();
  sigprocmask(SIG_BLOCK, nullptr, &supervisor->former_mask_);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  supervisor->stop_signals_ = TakeSignals({SIGINT, SIGTERM, SIGHUP});
  supervisor->child_signals_ = TakeSignals({SIGCHLD});
  if (!supervisor->stop_signals_ || !supervisor->child_signals_)
    return SystemError("cannot take signals");
  RETURN_IF_ERROR(supervisor->OpenOutput());
  if (!log_copy.empty()) {
    RETURN_IF_ERROR(CreateFolder(fs::path(log_copy).parent_path()));
    supervisor->log_copy_ =
        UniqueFd(open(log_copy.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!supervisor->log_copy_) return SystemError("cannot write ", log_copy);
  }
  return supervisor;
}

absl::Status Supervisor::OpenOutput() {
  ASSIGN_OR_RETURN(output_, Pipe::Create());
  fcntl(output_.read_end.get(), F_SETFL, O_NONBLOCK);
  buffer_.resize(kPieceSize);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Supervisor>> Supervisor::Branch(std::string prefix) {
  std::unique_ptr<Supervisor> branch(new Supervisor);
  branch->root_ = this;
  branch->prefix_ = std::move(prefix);
  RETURN_IF_ERROR(branch->OpenOutput());
  return branch;
}

Supervisor::~Supervisor() {
  if (root_ != this) {
    LogLines("", true);
    return;
  }
  kept_.clear();
  KillProcesses();
  WriteLog(KnownSecrets().Masked(unwritten_log_));
  LastSignal(stop_signals_);
  sigprocmask(SIG_SETMASK, &former_mask_, nullptr);
}

absl::StatusOr<pid_t> Supervisor::Start(Launch launch) {
  launch.fds.emplace(STDOUT_FILENO, output_.write_end.get());
  launch.fds.emplace(STDERR_FILENO, output_.write_end.get());
  ASSIGN_OR_RETURN(const pid_t child, Spawn(launch));
  root_->children_[child].reset();
  if (root_ != this) Adopt(child);
  return child;
}

std::optional<ExitStatus> Supervisor::ExitOf(pid_t child) const {
  const auto found = root_->children_.find(child);
  return found == root_->children_.end() ? std::nullopt : found->second;
}

std::vector<pid_t> Supervisor::ListProcesses() const {
  if (root_ == this) return ListDescendants();
  std::vector<pid_t> processes;
  for (const pid_t leader : own_leaders_) {
    // Once it is reaped, its id may be another's.
    if (ExitOf(leader) || getpgid(leader) != leader) continue;
    processes.push_back(leader);
    std::ranges::copy(ListDescendantsOf(leader), std::back_inserter(processes));
  }
  return processes;
}

void Supervisor::Wait(std::span<const int> fds, absl::Time until) {
  if (root_ != this) {
    std::vector<int> with_output(fds.begin(), fds.end());
    with_output.push_back(reading_fd());
    return root_->Wait(with_output, until);
  }
  std::vector<pollfd> watched = {{stop_signals_.get(), POLLIN},
                                 {child_signals_.get(), POLLIN},
                                 {output_.read_end.get(), POLLIN}};
  for (const int fd : fds) watched.push_back({fd, POLLIN});
  const absl::Time now = absl::Now();
  if (deadline_ > now) until = std::min(until, deadline_);
  const timespec patience =
      absl::ToTimespec(std::clamp(until - now, absl::ZeroDuration(), absl::Hours(1)));
  ppoll(watched.data(), watched.size(), &patience, nullptr);
  if (watched[0].revents != 0) signal_ = LastSignal(stop_signals_);
  was_interrupted |= interrupted();
  if (watched[1].revents == 0) return;
  LastSignal(child_signals_);
  int status = 0;
  for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    // An orphan may have the id of a child that has ended.
    if (children_.contains(ended) && !children_[ended]) children_[ended] = ExitStatus(status);
  }
}

std::string_view Supervisor::ReadOutput() {
  const ssize_t size = read(output_.read_end.get(), buffer_.data(), buffer_.size());
  const std::string_view piece(buffer_.data(), std::max<ssize_t>(size, 0));
  if (root_ == this) Log(piece);
  if (root_ != this && !is_quiet_ && !piece.empty()) LogLines(piece, false);
  return piece;
}

void Supervisor::LogLines(std::string_view bytes, bool is_end) {
  // A prefix inside a secret of several lines would hide it from the mask.
  unwritten_log_ += bytes;
  unended_line_ += is_end ? KnownSecrets().Masked(std::exchange(unwritten_log_, ""))
                          : KnownSecrets().TakeSettled(unwritten_log_);
  if (unended_line_.size() > kPieceSize || (is_end && !unended_line_.empty())) {
    if (unended_line_.back() != '\n') unended_line_ += '\n';
  }
  std::string lines;
  size_t begin = 0;
  for (size_t end; (end = unended_line_.find('\n', begin)) != unended_line_.npos; begin = end + 1) {
    if (end > begin) Append(lines, prefix_, unended_line_.substr(begin, end + 1 - begin));
  }
  unended_line_.erase(0, begin);
  root_->Log(lines);
}

std::string Supervisor::StopReason() const {
  if (root_ != this) return root_->StopReason();
  if (signal_ != 0) return Cat("the step was interrupted by SIG", sigabbrev_np(signal_));
  return absl::Now() < deadline_
             ? ""
             : "the step ran out of time; raise its `timeout`, or set `case_timeout`";
}

void Supervisor::KeepRunningProcesses() { kept_ = ListDescendants(); }

void Supervisor::KillProcesses(pid_t spared) {
  if (root_ != this) {
    // A daemon that has left its group lives until no worker runs.
    for (const pid_t process : ListProcesses()) kill(process, SIGKILL);
    for (const pid_t leader : std::exchange(own_leaders_, {})) kill(-leader, SIGKILL);
    return;
  }
  if (!KillDescendants({.process = spared, .trees = kept_})) {
    Say("[WARN] A process did not die when killed; it may be stuck in a driver");
  }
}

void Supervisor::Say(std::string_view line) {
  root_->Log(Cat(root_->at_line_start_ ? "" : "\n", line, "\n"));
}

void Supervisor::ShowStatus(std::string line) {
  if (line == status_line_) return;
  status_line_ = KnownSecrets().Masked(std::move(line));
  WriteAll(STDOUT_FILENO, Cat(kEraseLine, status_line_)).IgnoreError();
}

void Supervisor::Log(std::string_view bytes) {
  if (bytes.empty()) return;
  at_line_start_ = bytes.back() == '\n';
  if (!holds_log_ && KnownSecrets().empty()) return WriteLog(bytes);
  unwritten_log_ += bytes;
  if (!holds_log_) ReleaseLog();
}

void Supervisor::ReleaseLog() {
  holds_log_ = false;
  WriteLog(KnownSecrets().TakeSettled(unwritten_log_));
}

void Supervisor::WriteLog(std::string_view bytes) {
  if (!bytes.empty()) ShowStatus("");
  for (const int fd : {STDOUT_FILENO, log_copy_.get()}) {
    // A reader that has gone, such as `head`, is no reason to fail.
    if (fd >= 0 && !WriteAll(fd, bytes).ok() && errno != EPIPE && errno != EIO && errno != EAGAIN) {
      log_status_.Update(SystemError("cannot write the step's log"));
    }
  }
}

bool WasInterrupted() { return was_interrupted; }

}  // namespace proctor
