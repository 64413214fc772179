#include "runner/framework/warm_process.h"

#include <poll.h>

#include <csignal>

#include "absl/time/clock.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr int kMillisecondsToFork = 20'000;

}  // namespace

absl::StatusOr<std::shared_ptr<WarmProcess>> WarmProcess::Create() {
  ASSIGN_OR_RETURN(ChannelListener listener, ChannelListener::Create());
  return std::make_shared<WarmProcess>(std::move(listener));
}

void WarmProcess::Request(Environment& environment) {
  if (is_impossible_) environment.erase("PROCTOR_PRELOAD");
  if (!is_impossible_ && !is_ready()) environment["PROCTOR_WARM_START"] = listener_.name();
}

std::vector<int> WarmProcess::fds() const {
  std::vector<int> fds = {listener_.fd()};
  if (server_) fds.push_back(server_->fd());
  for (const Channel& channel : unnamed_) fds.push_back(channel.fd());
  return fds;
}

void WarmProcess::Read() {
  while (std::optional<Channel> channel = listener_.Accept())
    unnamed_.push_back(*std::move(channel));
  for (Channel& channel : std::exchange(unnamed_, {})) {
    const bool is_open = channel.Receive();
    bool is_warm = false;
    while (const std::optional<Message> message = channel.Next()) {
      is_warm |= (*message)["role"] == "warm";
      if (message->kind() != "cold") continue;
      warning_ = (*message)["why"];
      is_impossible_ = true;
    }
    // A second one ends when its channel closes.
    if (is_open && !is_warm) {
      unnamed_.push_back(std::move(channel));
    } else if (is_open && !server_) {
      server_ = std::move(channel);
      ready_since_ = absl::Now();
    }
  }
  if (!server_) return;
  const bool is_open = server_->Receive();
  while (const std::optional<Message> message = server_->Next()) {
    const auto worker = static_cast<pid_t>(message->Number("process"));
    if (message->kind() == "forked") workers_[*(forked_ = worker)].reset();
    if (message->kind() == "exited")
      workers_[worker] = ExitStatus(static_cast<int>(message->Number("status")));
  }
  if (is_open) return;
  server_.reset();
  // Nobody can say any more how they end.
  for (auto& [worker, status] : workers_) {
    if (status) continue;
    kill(-worker, SIGKILL);
    status = ExitStatus(SIGKILL);
  }
}

std::optional<pid_t> WarmProcess::Fork(const Environment& variables, int output) {
  Read();
  if (!is_ready()) return std::nullopt;
  forked_.reset();
  server_->SendOrder(variables, output);
  while (server_ && !forked_) {
    pollfd answer{server_->fd(), POLLIN};
    if (poll(&answer, 1, kMillisecondsToFork) == 0) break;
    Read();
  }
  is_impossible_ = !forked_;
  return forked_;
}

std::optional<ExitStatus> WarmProcess::ExitOf(pid_t worker) const {
  const auto found = workers_.find(worker);
  return found == workers_.end() ? std::nullopt : found->second;
}

}  // namespace proctor
