#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "runner/base/file.h"
#include "runner/direct_run/call_note.h"
#include "runner/process/signal_relay.h"
#include "runner/why/reported_case.h"

namespace proctor {

struct Sighting {
  enum class Kind : uint8_t { kPassed, kFailed, kDidNotRun };

  Kind kind = Kind::kDidNotRun;
  std::string message;                 // How it failed, or why it did not run.
  std::vector<std::string> not_found;  // Of the cases that were to run before it.
};

// Runs a reported case again through `proctor run` or `proctor test`, so that each launch has its
// step's set-up, lease and limits, and a new temporary folder. The report stays as it is.
class CaseLauncher {
 public:
  static absl::StatusOr<CaseLauncher> Create(const ReportedCase& reported);

  // An error is Cancelled or DeadlineExceeded if the launch was stopped.
  absl::StatusOr<Sighting> RunAfter(std::vector<std::string> ids, absl::Time deadline,
                                    const SignalRelay& signals) const;

  // The shortest command for a shell that does the same, and spares the report in `out`.
  std::string CommandFor(const std::vector<std::string>& ids, const fs::path& out) const;

 private:
  CaseLauncher(const ReportedCase& reported, RestoredCall call, std::string hash_seed)
      : reported_(reported),
        step_(reported.suite.step),
        call_(std::move(call)),
        hash_seed_(std::move(hash_seed)) {}

  bool RunsWholeStep() const;
  // After the program's name.
  std::vector<std::string> Arguments(const std::vector<std::string>& more_options) const;
  Sighting Read(const std::vector<Suite>& suites, size_t asked_for) const;

  const ReportedCase& reported_;
  const StepFacts& step_;
  RestoredCall call_;
  std::string hash_seed_;  // Empty if a launch has the right one by itself.
};

}  // namespace proctor
