#include "runner/report/run_summary.h"

#include <algorithm>
#include <set>

#include "runner/base/bounded_text.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

constexpr size_t kSlowestKept = 20;
constexpr size_t kCauseTextLimit = 3000;
constexpr size_t kCausesWithText = 2000;
constexpr size_t kMostSkipReasons = 10'000;

}  // namespace

std::string RunSummary::PlaceOf(const SuiteSummary& suite) const {
  const bool ambiguous = by_platform.size() > 1 && !suite.facts.platform.empty();
  return ambiguous ? Cat(suite.title(), " on ", suite.facts.platform) : suite.title();
}

std::string RunSummary::TitleOn(const ListedBenchmark& benchmark) const {
  const SuiteSummary& suite = suites[benchmark.suite];
  return benchmark.title + PlaceOf(suite).substr(suite.title().size());
}

std::string RunSummary::TitleAndPlaceOf(const NamedCase& one) const {
  std::string place = one.step == one.title ? "" : one.step;
  if (by_platform.size() > 1 && !one.platform.empty())
    Append(place, place.empty() ? "on " : " on ", one.platform);
  return place.empty() ? one.title : Cat(one.title, " (", place, ")");
}

std::string RunSummary::StepsInWords() const {
  std::string words = Count(step_count, "step");
  if (cached_step_count > 0) Append(words, " (", WithCommas(cached_step_count), " cached)");
  Append(words, ", ", Elapsed(run_seconds), " running");
  if (wait_seconds >= 0.005) Append(words, ", ", Elapsed(wait_seconds), " waiting for devices");
  return words;
}

std::string RunSummary::RunInWords() const {
  return Cat("Run ", run.id, run.commit.empty() ? "" : " of commit ", run.commit,
             run.date.empty() ? "" : " at ", run.date);
}

SuiteStats::SuiteStats(const Suite& suite)
    : text_bytes(suite.output.size() + suite.error_output.size()) {
  for (const Case& result : suite.cases) {
    if (result.outcome != Outcome::kPassed || result.flaky()) notable.push_back(totals.tests);
    totals.Add(result);
    if (!result.properties.empty()) ListIfBenchmark(result, benchmarks);
    longest_seconds = std::max(longest_seconds, result.seconds);
    text_bytes += result.name.size() + result.detail.text.size() + result.output.size();
  }
}

void RunSummaryBuilder::Add(const Suite& suite, const SuiteStats& stats,
                            const SuiteOrigin& origin) {
  summary_.suites.push_back({suite.name, suite.step, suite.hostname, suite.started, suite.seconds,
                             origin, stats.totals, suite.run});
  for (const ListedBenchmark& benchmark : stats.benchmarks)
    summary_.benchmarks.emplace_back(benchmark).suite = summary_.suites.size() - 1;
  if (stats.longest_seconds > slow_threshold_) {
    for (const Case& result : suite.cases) {
      if (result.seconds > slow_threshold_) AddSlow(result);
    }
  }
  for (const uint32_t index : stats.notable) {
    const Case& result = suite.cases[index];
    if (result.outcome == Outcome::kPassed) {
      std::vector<ListedCase>& list = result.passes_alone ? summary_.passing_alone : summary_.flaky;
      if (list.size() < listed_) {
        list.push_back(List(result, HeadlineOf(result.earlier_attempts.front().detail)));
      }
    } else if (IsRed(result.outcome) || result.outcome == Outcome::kSoftFailure) {
      AddFailure(result, suite);
    } else {
      AddSkip(result, suite.step);
    }
  }
}

std::vector<std::string> RunSummaryBuilder::PlatformsWithNoCase() const {
  std::map<std::string_view, size_t> cases;
  for (const SuiteSummary& suite : summary_.suites)
    cases[suite.facts.platform] += suite.totals.tests;
  cases.erase("");
  std::vector<std::string> platforms;
  for (const auto& [platform, count] : cases) {
    if (count == 0) platforms.emplace_back(platform);
  }
  if (platforms.size() == cases.size()) platforms.clear();
  return platforms;
}

ListedCase RunSummaryBuilder::List(const Case& result, std::string headline) const {
  return {static_cast<uint32_t>(summary_.suites.size() - 1),
          result.id,
          TitleOf(result.id, result.classname, result.name),
          result.outcome,
          result.seconds,
          std::move(headline),
          result.earlier_attempts.size() + 1,
          result.passes_alone};
}

void RunSummaryBuilder::AddFailure(const Case& result, const Suite& suite) {
  std::vector<Cause>& causes = summary_.causes;
  const bool soft = result.outcome == Outcome::kSoftFailure;
  std::string headline = HeadlineOf(result.detail);
  const auto [entry, is_new] =
      cause_by_key_.try_emplace(CauseKeyOf(headline) + (soft ? "s" : "h"), causes.size());
  if (is_new) causes.push_back({.soft = soft});
  Cause& cause = causes[entry->second];
  // A late cause gets its text once it proves common.
  if (cause.text.empty() && (causes.size() <= kCausesWithText || !is_new)) {
    std::string_view text = Trim(result.detail.text);
    // Bazel's own report for a test that writes none has the log there.
    if (text.empty() && suite.cases.size() == 1) text = Trim(suite.output);
    if (text.empty()) text = Trim(result.detail.message);
    cause.text = KeepHeadAndTail(text, kCauseTextLimit);
  }
  if (++cause.count > listed_) return;
  cause.cases.push_back(List(result, std::move(headline)));
  cause.cases.back().position = &result - suite.cases.data();
}

void RunSummaryBuilder::AddSkip(const Case& result, const StepFacts& step) {
  std::string_view reason = result.skip ? result.skip->reason : result.detail.message;
  // pytest puts the reason for skipping a module in the text.
  if (reason.empty() || (reason == "collection skipped" && !result.detail.text.empty())) {
    reason = result.detail.text;
  }
  if (result.detail.type == kUndecided && !result.properties.empty())
    reason = "too noisy to decide";
  reason = reason.substr(0, 1000);
  const auto key_of = [&]() -> const std::string& {
    return skip_key_.assign(step.platform)
        .append(1, static_cast<char>(result.outcome))
        .append(reason);
  };
  if (skip_by_key_.size() >= kMostSkipReasons && !skip_by_key_.contains(key_of())) {
    reason = "(other reasons)";
  }
  const auto [entry, is_new] = skip_by_key_.try_emplace(key_of(), summary_.skips.size());
  if (is_new) {
    summary_.skips.push_back({step.platform, result.outcome,
                              Trim(reason).empty() ? "(no reason given)" : FirstLine(reason, 240)});
  }
  ++summary_.skips[entry->second].count;
  if (result.skip) AddDebt(result, step);
  if (result.outcome == Outcome::kPlatformSkip && StandsForMany(result, step)) {
    summary_.whole_skips.push_back(List(result, result.detail.message));
  }
}

void RunSummaryBuilder::AddDebt(const Case& result, const StepFacts& step) {
  const SkipRecord& skip = *result.skip;
  PlatformDebt& platform = summary_.debts[step.platform];
  SkipDebt& of_reason = platform.by_reason[skip.reason];
  if (of_reason.issue.empty()) of_reason.issue = skip.issue;
  const bool whole = !skip.trial && result.outcome == Outcome::kPlatformSkip &&
                     StandsForMany(result, step) && step.framework != "command";
  for (SkipDebt* debt : {&platform.all, &of_reason, &platform.by_until[skip.until]}) {
    ++(whole ? debt->wholes : debt->cases);
    debt->tried += skip.trial || result.outcome == Outcome::kExpectedFailure;
    debt->passing += skip.trial == Outcome::kPassed;
  }
}

void RunSummaryBuilder::AddSlow(const Case& result) {
  std::vector<ListedCase>& slowest = summary_.slowest;
  slowest.insert(
      std::ranges::upper_bound(slowest, result.seconds, std::greater(), &ListedCase::seconds),
      List(result));
  if (slowest.size() <= kSlowestKept) return;
  slowest.pop_back();
  slow_threshold_ = slowest.back().seconds;
}

// The shards of a step are suites with one label. One with cases and no label is a step too.
void RunSummaryBuilder::SumSteps() {
  struct Step {
    const SuiteSummary* first;
    Totals totals;
    bool cached = true;
  };
  std::vector<Step> steps;
  std::map<std::array<std::string_view, 3>, size_t> step_by_label;
  std::set<std::string> seen_warnings;
  for (const SuiteSummary& suite : summary_.suites) {
    const StepFacts& facts = suite.facts;
    for (const std::string& warning : facts.warnings) {
      std::string line = Cat(summary_.PlaceOf(suite), ": ", warning);
      if (seen_warnings.insert(line).second) summary_.warnings.push_back(std::move(line));
    }
    if (facts.label.empty() && suite.totals.tests == 0) continue;
    size_t index = steps.size();
    if (!facts.label.empty()) {
      index = step_by_label.try_emplace({facts.platform, facts.label, suite.run.call}, index)
                  .first->second;
    }
    if (index == steps.size()) steps.push_back({&suite});
    steps[index].totals.Add(suite.totals);
    steps[index].cached &= suite.origin.cached;
  }
  summary_.step_count = steps.size();
  for (const Step& step : steps) {
    summary_.cached_step_count += step.cached;
    if (step.totals.tests > 0 && step.totals[Outcome::kSkipped] == step.totals.tests) {
      summary_.all_skipped_steps.push_back(summary_.PlaceOf(*step.first));
    }
  }
}

RunSummary RunSummaryBuilder::Finish() && {
  std::optional<absl::Time> latest;
  for (const SuiteSummary& suite : summary_.suites) {
    latest = std::max(latest, suite.started);
    const bool is_carried = suite.totals.carried > 0 && suite.totals.carried == suite.totals.tests;
    if (!suite.origin.cached && !is_carried) {
      summary_.run_seconds += suite.seconds;
      summary_.wait_seconds += suite.facts.wait_seconds;
    }
    if (suite.totals.tests == 0) continue;
    summary_.totals.Add(suite.totals);
    summary_.by_platform[suite.facts.platform].Add(suite.totals);
    summary_.by_platform_and_category[{suite.facts.platform, suite.facts.category}].Add(
        suite.totals);
  }
  if (latest) summary_.date = absl::FormatTime("%Y-%m-%d", *latest, absl::UTCTimeZone());
  SumSteps();
  SortBenchmarks(summary_.benchmarks);
  std::ranges::stable_sort(summary_.causes, std::greater(),
                           [](const Cause& cause) { return std::pair(!cause.soft, cause.count); });
  std::ranges::stable_sort(summary_.skips, std::greater(), &SkipGroup::count);
  return std::move(summary_);
}

}  // namespace proctor
