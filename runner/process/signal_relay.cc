#include "runner/process/signal_relay.h"

#include <algorithm>
#include <initializer_list>

#include "absl/time/clock.h"

namespace proctor {

SignalRelay::SignalRelay() {
  sigemptyset(&signals_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals_, number);
  sigprocmask(SIG_BLOCK, &signals_, &former_mask_);
}

SignalRelay::~SignalRelay() { sigprocmask(SIG_SETMASK, &former_mask_, nullptr); }

int SignalRelay::Wait(bool child_has_terminal, absl::Time until) const {
  siginfo_t received{};
  const timespec patience =
      absl::ToTimespec(std::clamp(until - absl::Now(), absl::ZeroDuration(), absl::Hours(1)));
  const int number = sigtimedwait(&signals_, &received, &patience);
  const bool has_reached_child = child_has_terminal && received.si_code == SI_KERNEL;
  return number < 0 || number == SIGCHLD || has_reached_child ? 0 : number;
}

}  // namespace proctor
