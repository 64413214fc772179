#pragma once

// The figures of a benchmark's case: how JUnit carries them, and how the reports word them.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/junit/model.h"
#include "runner/report/json_writer.h"

namespace proctor {

// The type of the skip.
inline constexpr char kUndecided[] = "undecided";

struct BenchmarkFigures {
  double ratio = 1;  // Above 1 if the candidate is slower.
  double low = 0;    // 0 and infinity stand for no bound.
  double high = 0;
  double tolerance = 0;
  size_t rounds = 0;
  double reference = 0;  // Medians, in `unit`.
  double candidate = 0;
  std::string unit;

  // None for a case of another kind.
  static std::optional<BenchmarkFigures> Of(const Case& result);
  Properties ToProperties() const;
  void WriteMembers(JsonWriter& json) const;

  // The reference, the candidate, the slowdown, the interval and the tolerance.
  std::array<std::string, 5> Columns() const;
  // "+5.1% (+3.2% to +6.9%) after 14 rounds, and the tolerance is 2%".
  std::string InWords() const;
};

// "passed", "slower", "undecided", or the name of another outcome.
std::string_view VerdictOfBenchmark(const Case& result);

struct ListedBenchmark {
  uint32_t suite = 0;  // An index into RunSummary::suites.
  std::string title;
  std::string_view verdict;
  BenchmarkFigures figures;
};

void ListIfBenchmark(const Case& result, std::vector<ListedBenchmark>& benchmarks);

// The slower ones first, then the undecided; among those, the highest ratio first.
void SortBenchmarks(std::vector<ListedBenchmark>& benchmarks);

void WriteBenchmarks(JsonWriter& json, const std::vector<ListedBenchmark>& benchmarks);

}  // namespace proctor
