#pragma once

// Reads what one process measured. docs/speed_gate.md describes the formats.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

inline constexpr size_t kMostBenchmarks = 10'000;

struct Figure {
  enum class State { kMeasured, kSkipped, kError };

  std::string name;
  double value = 0;  // Positive and finite, if it was measured.
  std::string unit;  // `s` for the frameworks' times.
  bool higher_is_better = false;
  State state = State::kMeasured;
  std::string reason;          // For a skip or an error.
  std::string name_with_file;  // Of a pytest benchmark.
};

// At least one figure, and no two with the same name. An error continues "the result file ...".
absl::StatusOr<std::vector<Figure>> ParseResultFile(std::string_view text);

// A pytest benchmark's name has its file once a second file has that test, which may be so for only
// one command. This gives `figures` the longer names that `others` use.
void TakeLongerNames(std::vector<Figure>& figures, const std::vector<Figure>& others);

}  // namespace proctor
