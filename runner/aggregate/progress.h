#pragma once

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>

namespace proctor {

// One line on a terminal that says how far long work is. Work that is soon done shows nothing.
class Progress {
 public:
  ~Progress() { Clear(); }

  // Calls `describe` only if the line is due.
  template <typename Describe>
  void Update(Describe describe) {
    if (!on_terminal_ || Clock::now() < due_) return;
    std::cerr << kEraseLine + describe();
    shown_ = true;
    due_ = Clock::now() + std::chrono::milliseconds(100);
  }

  // For a stage that gives no updates.
  void Announce(const std::string& stage) {
    if (shown_) std::cerr << kEraseLine + stage;
  }

  void Clear() {
    if (shown_) std::cerr << kEraseLine;
    shown_ = false;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr char kEraseLine[] = "\r\x1B[K";

  const bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point due_ = Clock::now() + std::chrono::milliseconds(500);
  bool shown_ = false;
};

}  // namespace proctor
