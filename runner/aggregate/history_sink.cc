#include "runner/aggregate/history_sink.h"

#include <algorithm>
#include <set>

#include "runner/aggregate/baseline.h"
#include "runner/aggregate/uncommitted_edits.h"
#include "runner/base/status.h"
#include "runner/base/text.h"
#include "runner/history/record_run.h"
#include "runner/junit/part_record.h"
#include "runner/process/capture.h"

namespace proctor {
namespace {

// The suites of `own` are a stretch of those of `all`, between those of the other calls.
HistoryNotes NotesOfOwnCall(const RunSummary& all, const RunSummary& own) {
  const auto is_own = [&](const SuiteSummary& suite) { return suite.run.id == own.run.id; };
  const uint32_t first = std::ranges::find_if(all.suites, is_own) - all.suites.begin();
  HistoryNotes notes{.new_failures = all.history->new_failures, .losses = all.history->losses};
  for (const auto& [place, label] : all.history->labels) {
    const uint32_t suite = place.first - first;
    if (suite < own.suites.size()) notes.labels[{suite, place.second}] = label;
  }
  std::set<std::string> of_others;
  for (const SuiteSummary& suite : all.suites) of_others.insert(suite.facts.label);
  for (const SuiteSummary& suite : own.suites) of_others.erase(suite.facts.label);
  const auto is_of_others = [&](const NamedCase& one) { return of_others.contains(one.step); };
  std::erase_if(notes.new_failures, is_of_others);
  for (std::vector<NamedCase>& lost : notes.losses) std::erase_if(lost, is_of_others);
  return notes;
}

// Other tools' reports take their commit from the working tree, and so its edits too.
std::string EditsOf(const RunFacts& merge, std::span<const NewSuite> suites,
                    const AggregateOptions& options) {
  if (!options.run.id.empty()) return options.run.edits;
  const auto names_a_commit = [](const NewSuite& suite) { return !suite.run.commit.empty(); };
  if (std::ranges::all_of(suites, names_a_commit)) return "";
  if (const auto ours = std::ranges::find_if(suites, names_a_commit); ours != suites.end()) {
    return ours->run.commit == merge.commit ? ours->run.edits : "";
  }
  const absl::StatusOr<Captured> git =
      RunAndCapture({{"git", "rev-parse", "--show-toplevel"}}, kLongestWaitForGit);
  if (merge.commit.empty() || !git.ok() || !git->status.ok()) return "";
  return DigestOfUncommittedEdits(Trim(git->out), options.out, XmlFiles::kIgnore);
}

}  // namespace

absl::Status HistorySink::Add(MergedSuite& merged) {
  const Suite& suite = merged.suite;
  // It is not among the summary's suites.
  if (PartRecordOf(suite)) return absl::OkStatus();
  const uint32_t index = suite_count_++;
  if (suite.cases.empty() || suite.cases.front().name != kUnfinishedCaseName) {
    suites_.push_back(NewSuite::From(suite, index, merged.origin.cached, merged.source_file));
  }
  return absl::OkStatus();
}

absl::Status HistorySink::Record(const AggregateOptions& options, bool for_page,
                                 MergeSummaries& summaries) {
  RunSummary& all = summaries.all;
  AddSettings settings{all.run.commit, EditsOf(all.run, suites_, options), options.choice_of_steps,
                       options.in_other_parts};
  std::ranges::copy(all.left_out, std::back_inserter(settings.steps_elsewhere));
  absl::StatusOr<HistoryNotes> notes = RecordRun(options.history, suites_, settings, for_page);
  suites_ = {};
  if (!notes.ok()) {
    all.warnings.push_back(MessageOf(notes.status()));
    return notes.status();
  }
  all.history = *std::move(notes);
  if (summaries.own) summaries.own->history = NotesOfOwnCall(all, *summaries.own);
  return absl::OkStatus();
}

}  // namespace proctor
