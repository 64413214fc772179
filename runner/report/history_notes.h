#pragma once

// What the history says of a run, for its reports.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/junit/model.h"

namespace proctor {

struct PastRun {
  std::string commit;  // Empty if it is not known.
  std::string date;

  std::string day() const { return date.substr(0, date.find('T')); }
  std::string short_commit() const;
};

struct FailureLabel {
  enum class Kind : uint8_t { kNew, kFailingSince, kFlaky };
  Kind kind = Kind::kNew;
  uint32_t runs = 0;  // These count the failure itself.
  uint32_t failures = 0;
  bool was_flaky = false;
  PastRun since;  // These are for kFailingSince.
  uint32_t streak = 0;

  // "new", "failing since 9ab3c01d22 (4 runs)", "known flaky: failed 3 of 40 runs (8%)".
  std::string InWords() const;
};

// "failed 3 of 40 runs (8%)".
std::string FailureRateInWords(uint32_t failures, uint32_t runs);

struct NamedCase {
  std::string platform;
  std::string step;
  std::string title;
};

// How a case that used to run has stopped.
enum LossKind : uint8_t { kCaseVanished, kCaseBecameASkip, kLossKinds };

// In seconds.
struct Slowdown {
  double before = 0;
  double now = 0;
};

struct PastFigures {
  double ratio = 0;
  std::optional<double> low;
  std::optional<double> high;
  std::optional<double> candidate;  // In `unit`.
  std::string unit;
};

struct BenchmarkPoint {
  PastRun run;
  PastFigures figures;
};

struct PassRates {
  // The runs of one commit on one day.
  struct Point {
    PastRun run;
    int64_t passed = 0;
    int64_t failed = 0;
  };
  std::string platform;
  std::vector<Point> points;
};

// A case's recent results, the oldest first.
struct CasePast {
  std::vector<uint32_t> runs;  // In HistoryNotes::runs.
  std::string letters;         // From PastLetter, or `-` where it had vanished.
};

// The page's letter for the outcome, in upper case for a result that was cached or carried over.
char PastLetter(Outcome outcome, bool passed_on_a_later_try, bool reused);

struct HistoryNotes {
  // By the index of the suite, and the case's position in it.
  std::map<std::pair<uint32_t, uint32_t>, FailureLabel> labels;
  std::vector<NamedCase> new_failures;
  std::array<std::vector<NamedCase>, kLossKinds> losses;

  // Only the page has the rest.
  std::vector<PastRun> runs;
  std::vector<CasePast> pasts;                 // Each once, since most cases share theirs.
  std::vector<std::vector<uint32_t>> past_of;  // By suite and position.
  std::vector<PassRates> pass_rates;
  std::vector<std::pair<NamedCase, Slowdown>> slower;
  std::vector<std::pair<NamedCase, std::vector<BenchmarkPoint>>> benchmarks;

  const FailureLabel* LabelAt(uint32_t suite, uint32_t position) const;
  // The lists for a summary, each with its heading. New failures are one if others could hide them.
  std::vector<std::pair<std::string_view, const std::vector<NamedCase>*>> Lists() const;
  // By FailureLabel::Kind.
  std::array<size_t, 3> CountLabels() const;
  // "By the history: 2 new failures, 1 failing since earlier, 3 known flaky". Empty with no label.
  std::string LabelsInWords() const;
};

}  // namespace proctor
