#include "runner/process/signal_relay.h"

#include <initializer_list>

namespace proctor {

SignalRelay::SignalRelay() {
  sigemptyset(&signals_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals_, number);
  sigprocmask(SIG_BLOCK, &signals_, &former_mask_);
}

SignalRelay::~SignalRelay() { sigprocmask(SIG_SETMASK, &former_mask_, nullptr); }

int SignalRelay::Wait(bool child_has_terminal) const {
  siginfo_t received{};
  const int number = sigwaitinfo(&signals_, &received);
  const bool has_reached_child = child_has_terminal && received.si_code == SI_KERNEL;
  return number < 0 || number == SIGCHLD || has_reached_child ? 0 : number;
}

}  // namespace proctor
