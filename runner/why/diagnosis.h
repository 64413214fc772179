#pragma once

// Decides which launches to make, and what they show. It starts no process and reads no clock.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

// Positions among the cases that ran before the one in question, in rising order.
using Predecessors = std::vector<size_t>;

// Runs them and then the case in a new process, and returns whether the case failed.
using TryAfter = std::function<absl::StatusOr<bool>(const Predecessors&)>;

struct Tally {
  int failures = 0;
  int runs = 0;

  int passes() const { return runs - failures; }
};

struct Diagnosis {
  enum class Verdict : uint8_t { kFailsAlone, kPolluted, kFlaky, kNotReproduced };

  Verdict verdict = Verdict::kNotReproduced;
  // The fewest cases after which it was seen to fail, and how often it did so after just those.
  Predecessors shown_after;
  Tally shown;
  Tally alone;
  int launches = 0;
  // The error of the try that ended the search early, if one did. The verdict is then a guess.
  absl::Status stopped;
};

// `most_runs_alone` is how often a case has to pass alone before it is taken never to fail so.
// No other repetition is longer.
Diagnosis Diagnose(size_t predecessor_count, int most_runs_alone, const TryAfter& try_after);

}  // namespace proctor
