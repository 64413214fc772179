#pragma once

#include <csignal>

#include "absl/time/time.h"

namespace proctor {

// Holds back SIGINT, SIGTERM and SIGHUP while it lives, for a process that only waits for a child.
// Create it before the child.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  ~SignalRelay();

  // Sleeps until one of them or SIGCHLD comes, or until `until`. Returns the signal to pass on, or
  // 0: what the terminal sends has already reached a child that has it.
  int Wait(bool child_has_terminal, absl::Time until = absl::InfiniteFuture()) const;

 private:
  sigset_t signals_;
  sigset_t former_mask_;
};

}  // namespace proctor
