#include "runner/audit/evidence.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "re2/re2.h"
#include "runner/base/cores.h"
#include "runner/base/parallel.h"
#include "runner/base/status.h"
#include "runner/junit/part_record.h"
#include "runner/junit/reader.h"
#include "runner/junit/report_search.h"

namespace proctor {
namespace {

bool ComesBefore(const Observation& left, const Observation& right) {
  const int order = left.id.compare(right.id);
  return order < 0 || (order == 0 && left.step < right.step);
}

bool NamesAFile(std::string_view id) { return id.ends_with(".py") && !Contains(id, "::"); }

Observation Observe(const Case& result) {
  Observation seen{.reported = true};
  Outcome outcome = result.outcome;
  seen.listed = result.skip.has_value();
  if (outcome == Outcome::kPlatformSkip) {
    outcome = seen.listed ? result.skip->trial.value_or(Outcome::kNotRun) : Outcome::kNotRun;
  } else if (outcome == Outcome::kFailed && result.detail.type == "unexpected-pass") {
    outcome = Outcome::kPassed;
    seen.listed = true;
  }
  const bool broke = outcome == Outcome::kFailed || outcome == Outcome::kError;
  seen.passed = outcome == Outcome::kPassed;
  seen.passed_while_listed = seen.passed && seen.listed;
  seen.red = !seen.listed && (broke || (seen.passed && !result.earlier_attempts.empty()));
  seen.failed = broke || !result.earlier_attempts.empty() || outcome == Outcome::kSoftFailure ||
                (outcome == Outcome::kExpectedFailure && seen.listed);
  seen.untried = outcome == Outcome::kNotRun || outcome == Outcome::kCancelled ||
                 (outcome == Outcome::kSkipped && NamesAFile(result.id));
  return seen;
}

// pytest's own node id, where its rootdir is not the workspace's root. Skips match that too, and a
// report has it only as the classname. Empty if it is the id.
std::string AliasOf(const Case& result) {
  const size_t file_end = result.id.find(".py::");
  if (file_end == std::string::npos) return "";
  const std::string_view file = std::string_view{result.id}.substr(0, file_end);
  const auto dotted = [](char letter) { return letter == '/' ? '.' : letter; };
  if (std::ranges::equal(file, std::string_view{result.classname}.substr(0, file_end), {},
                         dotted)) {
    return "";
  }
  for (size_t slash = 0; (slash = file.find('/', slash)) != file.npos;) {
    const std::string_view tail = file.substr(++slash);
    const std::string_view module = std::string_view{result.classname}.substr(0, tail.size());
    if (std::ranges::equal(tail, module, {}, dotted)) return result.id.substr(slash);
  }
  return "";
}

// Under Bazel such words define the step. On a command line they may be a filter of the day.
bool ChoosesCases(const StepFacts& facts) {
  static const LazyRE2 kStart = {R"(^-- .*?(pytest|py\.test|unittest))"};
  static const LazyRE2 kChoice = {
      R"( '?(-[lqsvx]*[km]|--(deselect|lf|last-failed|sw|stepwise|splits|num-shards)"
      R"(|gtest_filter))|::)"};
  // unittest takes `module.Class` and `module.Class.case`.
  static const LazyRE2 kDottedCase = {R"( '?[\w.]*(\.[A-Z_]|test\w*\.\w+\.test))"};
  re2::StringPiece words = facts.repeat_tail;
  if (facts.label.starts_with("//") || facts.framework == "command") return false;
  RE2::Consume(&words, *kStart);
  return RE2::PartialMatch(words, *kChoice) ||
         (facts.framework == "unittest" && RE2::PartialMatch(words, *kDottedCase));
}

void MergeInto(Observation& kept, const Observation& again) {
  kept.passed |= again.passed;
  kept.failed |= again.failed;
  kept.untried |= again.untried;
  kept.listed |= again.listed;
  kept.passed_while_listed |= again.passed_while_listed;
  kept.red |= again.red;
  kept.reported |= again.reported;
  kept.deselected |= again.deselected;
  if (kept.message == 0) kept.message = again.message;
}

// What is kept of a suite. Its cases are sorted, and count `texts` from 1.
struct SuiteEvidence {
  StepFacts facts;
  std::vector<Observation> cases;
  std::vector<std::string> texts;
  std::unique_ptr<char[]> ids;
  // Why its file cannot be read, if it stands for such a file.
  std::string damage;
  bool has_untried_skips = false;
  bool is_part_record = false;
};

SuiteEvidence EvidenceOfSuite(Suite suite) {
  if (PartRecordOf(suite)) return {.is_part_record = true};
  SuiteEvidence kept{std::move(suite.step)};
  kept.facts.partial |= kept.facts.label.empty();
  const auto keep = [&](std::string text) -> uint32_t {
    if (text.empty()) return 0;
    kept.texts.push_back(std::move(text));
    return kept.texts.size();
  };
  size_t id_bytes = 0;
  for (const Case& result : suite.cases) id_bytes += result.id.size();
  for (const AbsentCase& absent : kept.facts.absent) id_bytes += absent.id.size();
  kept.ids = std::make_unique<char[]>(id_bytes);
  char* next_id = kept.ids.get();
  const auto keep_id = [&](const std::string& id) {
    char* start = std::exchange(next_id, std::ranges::copy(id, next_id).out);
    return std::string_view(start, id.size());
  };
  kept.cases.reserve(suite.cases.size());
  for (Case& result : suite.cases) {
    kept.facts.partial |= result.outcome == Outcome::kNotRun ||
                          result.outcome == Outcome::kCancelled || result.id.empty();
    if (kept.facts.label.empty() && result.detail.type == kBadReportType) {
      kept.damage = result.detail.message;
    }
    if (result.id.empty()) continue;
    Observation& seen = kept.cases.emplace_back(Observe(result));
    if (seen.red) {
      Detail& detail = seen.passed ? result.earlier_attempts.front().detail : result.detail;
      seen.message = keep(std::move(detail.message));
    }
    seen.alias = keep(AliasOf(result));
    seen.id = keep_id(result.id);
    kept.has_untried_skips |=
        seen.listed && seen.untried && result.skip->trial != Outcome::kSkipped;
  }
  for (const AbsentCase& absent : kept.facts.absent) {
    if (absent.why == AbsentCase::Why::kIgnored) continue;
    kept.cases.push_back({.id = keep_id(absent.id),
                          .untried = true,
                          .deselected = absent.why == AbsentCase::Why::kDeselected,
                          .alias = keep(absent.alias)});
  }
  std::ranges::sort(kept.cases, {}, &Observation::id);
  return kept;
}

// For each file, its suites.
std::vector<std::vector<SuiteEvidence>> ReadFiles(std::span<const fs::path> files) {
  std::vector<std::vector<SuiteEvidence>> suites(files.size());
  ForEachInParallel(files.size(), UsableCores(), [&](size_t i) {
    ForEachJunitSuite(
        files[i], [&](Suite&& suite) { suites[i].push_back(EvidenceOfSuite(std::move(suite))); });
  });
  return suites;
}

class EvidenceBuilder {
 public:
  void Add(SuiteEvidence suite);
  Evidence Build() &&;

 private:
  // For each count of shards, those that were seen.
  using Shards = std::map<int, std::set<int>>;
  // Of the runs that left nothing out.
  struct StepRuns {
    uint32_t index = 0;
    Shards anywhere;
    std::map<std::string, Shards> on_arch;
    std::map<std::string, Shards> tried_on_arch;
  };

  void DropGroupsThatWereSeenInto();

  Evidence evidence_;
  std::map<std::string, StepRuns> runs_;
  // One for each suite, sorted.
  std::vector<std::vector<Observation>> batches_;
};

// What a step wrote names no step. Bazel's test_attempts do, and show which cases are flaky.
bool HoldsWhatStepsWrote(const fs::path& folder) {
  const auto lies_beside = [&](const char* name) {
    std::error_code ignored;
    return fs::exists(folder.parent_path() / name, ignored);
  };
  return folder.extension() == ".outputs" ||
         (folder.filename() == "logs" &&
          std::ranges::any_of(std::array{"junit.xml", "summary.json", ".proctor-files"},
                              lies_beside));
}

void Warn(std::ostream& warnings, std::string_view text) {
  warnings << "proctor: warning: " << text << '\n';
}

absl::StatusOr<std::vector<fs::path>> ReportFilesAt(const fs::path& path, std::ostream& warnings) {
  std::error_code error;
  if (!fs::exists(path, error)) return Error(path.string(), " does not exist; name a report");
  if (!fs::is_directory(path, error)) return std::vector{path};
  ASSIGN_OR_RETURN(const ReportSearch found, SearchForReports(path, HoldsWhatStepsWrote));
  for (const std::string& warning : found.warnings) Warn(warnings, warning);
  std::vector<fs::path> files;
  for (const FoundReport& file : found.files) files.emplace_back(file.path);
  if (files.empty()) return Error(path.string(), " holds no JUnit file; name a run's --out folder");
  return files;
}

// Such as coverage.xml. Under the name of a report, it is rather a download that went wrong.
bool IsOtherXml(const fs::path& file, std::span<const SuiteEvidence> suites) {
  return suites.size() == 1 && Contains(suites[0].damage, "where <testsuite> belongs") &&
         file.filename() != "junit.xml" && file.filename() != "test.xml";
}

}  // namespace

std::span<const Observation> Evidence::StartingWith(std::string_view prefix) const {
  const auto head = [&](const Observation& one) { return one.id.substr(0, prefix.size()); };
  const auto first = std::ranges::lower_bound(cases, prefix, {}, head);
  return {first, std::ranges::upper_bound(first, cases.end(), prefix, {}, head)};
}

bool Evidence::IsGroup(const Observation& one) const {
  return NamesAFile(one.id) || one.id == LabelOf(one);
}

void EvidenceBuilder::Add(SuiteEvidence suite) {
  const StepFacts& facts = suite.facts;
  const auto [entry, is_new] = runs_.try_emplace(facts.label);
  StepRuns& runs = entry->second;
  if (is_new) {
    runs.index = evidence_.steps.size();
    evidence_.steps.push_back({facts.label});
  }
  ObservedStep& step = evidence_.steps[runs.index];
  if (!facts.framework.empty()) step.framework = facts.framework;
  step.chooses_cases &= ChoosesCases(facts);
  step.had_no_skips |= facts.had_no_skips;
  for (const AbsentCase& absent : facts.absent) {
    if (absent.why == AbsentCase::Why::kIgnored) step.ignored.insert(absent.id);
  }
  if (!facts.arch.empty()) evidence_.archs.insert(facts.arch);

  const uint32_t earlier_texts = evidence_.texts.size() - 1;
  for (Observation& one : suite.cases) {
    one.step = runs.index;
    if (one.message != 0) one.message += earlier_texts;
    if (one.alias != 0) one.alias += earlier_texts;
  }
  std::ranges::move(suite.texts, std::back_inserter(evidence_.texts));
  evidence_.id_blocks.push_back(std::move(suite.ids));
  if (!suite.cases.empty()) batches_.push_back(std::move(suite.cases));

  if (facts.partial) return;
  const auto completes = [&, count = std::max(facts.shard_count, 1)](Shards& seen) {
    if (facts.shard_index >= 0 && facts.shard_index < count) seen[count].insert(facts.shard_index);
    return std::ssize(seen[count]) == count;
  };
  step.complete |= completes(runs.anywhere);
  const std::string& arch = facts.arch;
  if (arch.empty()) return;
  if (completes(runs.on_arch[arch])) step.complete_on.insert(arch);
  if (!suite.has_untried_skips && completes(runs.tried_on_arch[arch])) step.tried_on.insert(arch);
}

Evidence EvidenceBuilder::Build() && {
  // Steps mostly run files of their own, so few batches overlap.
  std::ranges::sort(
      batches_, ComesBefore, [](auto& batch) -> auto& { return batch.front(); });
  std::vector<Observation>& cases = evidence_.cases;
  std::vector<size_t> starts;
  size_t total = 0;
  for (const auto& batch : batches_) total += batch.size();
  cases.reserve(total);
  for (std::vector<Observation>& batch : batches_) {
    if (cases.empty() || ComesBefore(batch.front(), cases.back())) starts.push_back(cases.size());
    std::ranges::move(std::exchange(batch, {}), std::back_inserter(cases));
  }
  const auto start = [&](size_t run) {
    return cases.begin() + (run < starts.size() ? starts[run] : total);
  };
  for (size_t width = 1; width < starts.size(); width *= 2) {
    for (size_t run = 0; run + width < starts.size(); run += 2 * width) {
      const auto middle = start(run + width);
      std::inplace_merge(std::upper_bound(start(run), middle, *middle, ComesBefore), middle,
                         start(run + 2 * width), ComesBefore);
    }
  }

  size_t distinct = 0;
  for (Observation& one : cases) {
    if (distinct > 0 && cases[distinct - 1].step == one.step && cases[distinct - 1].id == one.id) {
      MergeInto(cases[distinct - 1], one);
      continue;
    }
    ++evidence_.steps[one.step].case_count;
    cases[distinct++] = one;
  }
  cases.resize(distinct);
  DropGroupsThatWereSeenInto();
  return std::move(evidence_);
}

// One run skipped a file whole, and another ran it.
void EvidenceBuilder::DropGroupsThatWereSeenInto() {
  std::vector<Observation*> dropped;
  for (Observation& one : evidence_.cases) {
    if (one.failed || !one.untried || !evidence_.IsGroup(one)) continue;
    const auto below = evidence_.StartingWith(Cat(one.id, "::"));
    const bool was_run = NamesAFile(one.id)
                             ? std::ranges::count(below, one.step, &Observation::step) > 0
                             : evidence_.steps[one.step].case_count > 1;
    if (was_run) dropped.push_back(&one);
  }
  for (Observation* one : dropped) {
    --evidence_.steps[one->step].case_count;
    one->id = {};
  }
  if (!dropped.empty()) std::erase_if(evidence_.cases, [](auto& one) { return one.id.empty(); });
}

absl::StatusOr<std::map<std::string, Evidence>> ReadEvidence(std::span<const std::string> paths,
                                                             const std::string& unnamed,
                                                             std::ostream& warnings) {
  std::map<std::string, EvidenceBuilder> builders;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const std::vector<fs::path> files, ReportFilesAt(path, warnings));
    bool has_a_step = false;
    std::vector<std::vector<SuiteEvidence>> suites = ReadFiles(files);
    for (size_t i = 0; i < files.size(); ++i) {
      if (files[i] != path && IsOtherXml(files[i], suites[i])) {
        Warn(warnings, Cat(files[i].string(), " was passed over: it is not a JUnit report"));
        continue;
      }
      for (SuiteEvidence& suite : suites[i]) {
        if (!suite.damage.empty()) return Error(suite.damage, "; an audit needs whole reports");
        has_a_step |= !suite.facts.label.empty() || suite.is_part_record;
        if (suite.is_part_record) continue;
        const std::string platform = Lower(suite.facts.platform);
        builders[platform.empty() ? unnamed : platform].Add(std::move(suite));
      }
    }
    if (!has_a_step) {
      return Error(path,
                   " names no step; give a report of `proctor test`, `proctor run` or these rules");
    }
  }
  std::map<std::string, Evidence> platforms;
  for (auto& [name, builder] : builders) platforms[name] = std::move(builder).Build();
  return platforms;
}

}  // namespace proctor
