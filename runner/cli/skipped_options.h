#pragma once

#include "runner/cli/command.h"

namespace proctor {

// The options of `test` and `run` that try what the platform skips.
class SkippedOptions {
 public:
  void AddTo(Usage& usage) {
    usage.options.push_back(
        {"--run-skipped", &also_, "Also run what the platform skips; it cannot fail the run"});
    usage.options.push_back({"--only-skipped", &only_, "Run only what the platform skips"});
  }

  std::string RunSkipped() const { return only_ ? "only" : also_ ? "also" : ""; }

 private:
  bool also_ = false;
  bool only_ = false;
};

}  // namespace proctor
