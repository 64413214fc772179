#pragma once

// What the summaries say about a run. It is gathered one suite at a time, and keeps no passed case.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "runner/junit/model.h"
#include "runner/junit/totals.h"
#include "runner/report/benchmarks.h"
#include "runner/report/history_notes.h"

namespace proctor {

// What is known of a suite from outside its report.
struct SuiteOrigin {
  bool cached = false;
  std::string log;  // From the report's folder.
};

// A suite without its cases.
struct SuiteSummary {
  std::string name;
  StepFacts facts;
  std::string hostname;
  std::optional<absl::Time> started;
  double seconds = 0;
  SuiteOrigin origin;
  Totals totals;
  RunFacts run;

  const std::string& title() const { return facts.label.empty() ? name : facts.label; }
};

struct ListedCase {
  uint32_t suite = 0;  // An index into RunSummary::suites.
  std::string id;
  std::string title;
  Outcome outcome = Outcome::kPassed;
  double seconds = 0;
  std::string headline;
  size_t attempts = 1;
  bool passes_alone = false;
  uint32_t position = 0;  // Of a failure, among its suite's cases.
};

// Failures with the same message, but for its numbers.
struct Cause {
  bool soft = false;
  size_t count = 0;
  std::vector<ListedCase> cases;  // The first ones.
  std::string text;               // Of the first, cut short.

  const std::string& headline() const { return cases.front().headline; }
};

struct SkipGroup {
  std::string platform;
  Outcome outcome = Outcome::kSkipped;
  std::string reason;
  size_t count = 0;
};

struct SkipDebt {
  size_t cases = 0;
  size_t wholes = 0;  // Files and steps skipped whole, whose cases nobody counted.
  size_t tried = 0;
  size_t passing = 0;  // Of those tried.
  std::string issue;
};

// What a platform's skip list hides.
struct PlatformDebt {
  SkipDebt all;
  std::map<std::string, SkipDebt> by_reason;
  std::map<std::string, SkipDebt> by_until;  // An empty key is no date.
};

// Against a baseline.
struct Change {
  std::string platform;
  std::string step;
  std::string title;
};
enum ChangeKind : uint8_t { kNewlyFailing, kFixed, kNewlySkipped, kVanished, kChangeKinds };
inline constexpr std::array<std::string_view, kChangeKinds> kChangeNames = {
    "Newly failing", "Fixed", "Newly skipped", "Vanished"};
using Changes = std::array<std::vector<Change>, kChangeKinds>;

struct RunSummary {
  RunFacts run;
  Totals totals;
  std::map<std::string, Totals> by_platform;
  std::map<std::pair<std::string, std::string>, Totals> by_platform_and_category;
  std::vector<SuiteSummary> suites;
  std::vector<Cause> causes;      // Hard before soft, then the largest first.
  std::vector<SkipGroup> skips;   // The largest first. Soft failures are causes instead.
  std::vector<ListedCase> flaky;  // The first ones, without those that pass alone.
  std::vector<ListedCase> passing_alone;
  std::vector<ListedCase> slowest;
  std::vector<ListedBenchmark> benchmarks;
  std::vector<ListedCase> whole_skips;  // The headline is the skip's message.
  std::map<std::string, PlatformDebt> debts;
  std::vector<std::string> all_skipped_steps;
  std::vector<std::string> warnings;
  std::vector<std::string> left_out;
  bool is_a_part = false;  // One job of a partitioned run, which may get no step.
  std::optional<Changes> changes;
  std::optional<HistoryNotes> history;
  size_t step_count = 0;
  size_t cached_step_count = 0;
  double run_seconds = 0;  // Both leave out cached steps.
  double wait_seconds = 0;
  // When the last suite started, as 2027-03-01: what an `until` date is held against.
  std::string date;

  // A run of nothing is not, unless change selection or a partition explains it.
  bool green() const {
    return totals.red() == 0 && (totals.tests > 0 || !left_out.empty() || is_a_part);
  }
  bool IsPast(const std::string& until) const { return !until.empty() && until < date; }
  // What the history says of one of a cause's cases. Null if nothing.
  const FailureLabel* LabelOf(const ListedCase& failure) const {
    return history ? history->LabelAt(failure.suite, failure.position) : nullptr;
  }
  // "//qa:sanity", with " on metax" where the run has several platforms.
  std::string PlaceOf(const SuiteSummary& suite) const;
  std::string TitleOn(const ListedBenchmark& benchmark) const;  // Likewise.
  // "test_a (//qa:sanity)", likewise.
  std::string TitleAndPlaceOf(const NamedCase& one) const;
  // "8 steps (2 cached), 41.0 s running, 3.50 s waiting for devices".
  std::string StepsInWords() const;
  // "Run 5f0c of commit 9ab3 at 2027-03-01T12:00:00Z", with the parts that are known.
  std::string RunInWords() const;
};

// One pass over a suite, made by the thread that read it, so that the one that gathers the summary
// need not touch the cases that simply passed.
struct SuiteStats {
  explicit SuiteStats(const Suite& suite = {});

  Totals totals;
  std::vector<uint32_t> notable;            // Indexes of the cases that did not pass at once.
  std::vector<ListedBenchmark> benchmarks;  // With no `suite` yet.
  double longest_seconds = 0;
  size_t text_bytes = 0;
};

class RunSummaryBuilder {
 public:
  // `listed` is how many cases to keep of each cause, and of the flaky ones.
  explicit RunSummaryBuilder(size_t listed) : listed_(listed) {}

  void Add(const Suite& suite, const SuiteStats& stats, const SuiteOrigin& origin);
  // Those that suites name and no case has, if another platform has cases.
  std::vector<std::string> PlatformsWithNoCase() const;
  RunSummary Finish() &&;

 private:
  ListedCase List(const Case& result, std::string headline = "") const;
  void AddFailure(const Case& result, const Suite& suite);
  void AddSkip(const Case& result, const StepFacts& step);
  void AddDebt(const Case& result, const StepFacts& step);
  void AddSlow(const Case& result);
  void SumSteps();

  size_t listed_;
  RunSummary summary_;
  absl::flat_hash_map<std::string, size_t> cause_by_key_;
  absl::flat_hash_map<std::string, size_t> skip_by_key_;
  std::string skip_key_;
  double slow_threshold_ = 0;
};

}  // namespace proctor
