#include "runner/audit/flaky_entries.h"

#include <algorithm>

#include "runner/audit/entries.h"
#include "runner/audit/skip_yaml.h"
#include "runner/base/status.h"
#include "runner/history/query.h"

namespace proctor {
namespace {

constexpr char kFlakyReason[] = "Flaky in the history";
constexpr uint32_t kFewestSteadyPasses = 20;
// A case that still fails at its old rate lasts this many of its usual gaps one time in twenty.
constexpr uint64_t kSteadyGaps = 3;
constexpr size_t kMostFlakyCasesShown = 10;

bool IsSteady(const CaseTally& tally) {
  const uint64_t passes = tally.passes_in_a_row();
  return passes >= kFewestSteadyPasses &&
         passes * tally.failures >= kSteadyGaps * tally.runs_to_last_failure;
}

void AddEntryLines(const std::vector<std::string>& steps, const std::vector<std::string>& patterns,
                   std::vector<std::string>& lines) {
  if (patterns.empty()) return;
  Skip skip{.reason = kFlakyReason, .expect = Expect::kFlaky, .steps = steps};
  for (const std::string& pattern : patterns) skip.tests.push_back({pattern});
  const std::string yaml = SkipAsYaml(skip, "");
  for (const std::string_view line : Split(Trim(yaml), '\n')) lines.emplace_back(line);
}

}  // namespace

absl::StatusOr<std::map<std::string, FlakyEvidence>> FlakyEvidence::Read(
    const std::string& history, const std::string& unnamed) {
  ASSIGN_OR_RETURN(HistoryAnswer answer, QueryHistory({.file = history, .trials = Trials::kCount}));
  std::map<std::string, FlakyEvidence> platforms;
  for (PlatformHistory& platform : answer.platforms) {
    // Skips cannot match the cases of other tools' reports.
    std::erase_if(platform.cases, [&](const CaseHistory& one) {
      return !one.tally.is_present() || answer.StepOf(one).empty();
    });
    const auto step_of = [&](const CaseHistory& one) {
      return answer.names.cases[one.number].step;
    };
    std::ranges::sort(platform.cases, {}, [&](const CaseHistory& one) {
      return std::pair(std::string_view{answer.IdOf(one)}, step_of(one));
    });
    FlakyEvidence own;
    Evidence& evidence = own.cases_;
    evidence.texts.emplace_back(kFlakyReason);
    for (const std::string& label : answer.names.steps)
      evidence.steps.push_back({.label = label, .complete = true});
    size_t id_bytes = 0;
    for (const CaseHistory& one : platform.cases) id_bytes += answer.IdOf(one).size();
    char* next_id = evidence.id_blocks.emplace_back(std::make_unique<char[]>(id_bytes)).get();
    for (const CaseHistory& one : platform.cases) {
      const CaseTally& tally = one.tally;
      const std::string& id = answer.IdOf(one);
      const bool is_flaky = tally.fails_by_chance() && !IsSteady(tally);
      evidence.cases.push_back({.id = {next_id, id.size()},
                                .step = step_of(one),
                                .passed = true,
                                .failed = is_flaky,
                                .red = is_flaky,
                                .reported = true,
                                .message = 1});
      next_id = std::ranges::copy(id, next_id).out;
      ++evidence.steps[step_of(one)].case_count;
      own.records_.push_back(
          {tally.runs, tally.failures, tally.passes_in_a_row(), IsSteady(tally)});
    }
    platforms[platform.platform.empty() ? unnamed : Lower(platform.platform)] = std::move(own);
  }
  return platforms;
}

void FlakyEvidence::AddTo(Evidence& reports) const {
  reports.texts.emplace_back(kFlakyReason);
  for (const Observation& flaky : cases_.cases) {
    if (!flaky.failed) continue;
    for (const Observation& found : reports.StartingWith(flaky.id)) {
      if (found.id != flaky.id || reports.LabelOf(found) != cases_.LabelOf(flaky)) continue;
      Observation& one = reports.cases[reports.IndexOf(found)];
      one.passed = one.failed = true;
      one.red = !one.listed;
      if (one.message == 0) one.message = reports.texts.size() - 1;
    }
  }
}

void FlakyEvidence::AddTo(const Platform& platform, Review& review) const {
  FindNeedlessPatterns(platform, review);
  FindUnlistedCases(platform, review);
}

void FlakyEvidence::FindNeedlessPatterns(const Platform& platform, Review& review) const {
  for (const MatchedPattern& matched : MatchPatterns(platform.skips, cases_)) {
    // The history does not say on which architecture a case passed.
    if (matched.skip->expect != Expect::kFlaky || !matched.skip->archs.empty() ||
        std::ranges::count(review.edits, matched.pattern, &PatternEdit::pattern) > 0) {
      continue;
    }
    size_t count = 0;
    uint32_t passes = UINT32_MAX;
    bool is_steady = true;
    for (const uint32_t index : matched.cases) {
      const Record& record = records_[index];
      if (record.runs == 0) continue;
      ++count;
      passes = std::min(passes, record.passes_in_a_row);
      is_steady &= record.is_steady;
    }
    if (count == 0 || !is_steady) continue;
    review.findings.push_back(
        {FindingKind::kStale, matched.pattern->where.str(),
         Cat(matched.pattern->text, ": no longer flaky: its ", Count(count, "case"),
             " passed the last ", Count(passes, "run"))});
    review.edits.push_back({matched.pattern});
  }
}

void FlakyEvidence::FindUnlistedCases(const Platform& platform, Review& review) const {
  std::vector<bool> is_listed(records_.size());
  for (const MatchedPattern& matched : MatchPatterns(platform.skips, cases_)) {
    for (const uint32_t index : matched.cases) is_listed[index] = true;
  }
  CaseSet unlisted;
  for (uint32_t index = 0; index < records_.size(); ++index) {
    if (cases_.cases[index].failed && !is_listed[index]) unlisted.push_back(index);
  }
  if (unlisted.empty()) return;
  std::vector<std::string> lines;
  for (const uint32_t index :
       std::span(unlisted).first(std::min(unlisted.size(), kMostFlakyCasesShown))) {
    lines.push_back(Cat("# ", cases_.cases[index].id, " ",
                        FailureRateInWords(records_[index].failures, records_[index].runs)));
  }
  const PatternSet found = FindPatternsFor(cases_, unlisted, {});
  AddEntryLines({}, found.patterns, lines);
  for (const auto& [steps, patterns] : found.for_steps) AddEntryLines(steps, patterns, lines);
  review.findings.push_back(
      {FindingKind::kFlaky, platform.file,
       Cat(Count(unlisted.size(), "case"), " passed and failed at one commit on ", platform.title,
           "; until that is mended, add to `skips`"),
       std::move(lines)});
}

}  // namespace proctor
