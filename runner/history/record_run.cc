#include "runner/history/record_run.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "runner/base/sort_distinct.h"
#include "runner/base/status.h"
#include "runner/history/recent_results.h"
#include "runner/history/tally.h"

namespace proctor {
namespace {

constexpr size_t kPointsOnThePage = 400;

template <typename Point>
void KeepLatest(std::vector<Point>& points) {
  points.erase(points.begin(), points.end() - std::min(points.size(), kPointsOnThePage));
}

char LetterOf(CaseState state) {
  if (state.gone()) return '-';
  const bool retried = state.is(Outcome::kPassed) && state.has(CaseState::kFailed);
  return PastLetter(state.outcome().value_or(Outcome::kNotRun), retried,
                    state.has(CaseState::kReused));
}

// Takes one platform's notes.
class NoteTaker {
 public:
  NoteTaker(const CaseNames& names, PlatformResults& results, HistoryNotes& notes)
      : names_(names), runs_(results.runs), suites_(results.suites), notes_(notes) {
    for (const PlacedSuite& suite : suites_) suites_of_run_[suite.run].push_back(&suite);
  }

  void NoteLabelsAndLosses() {
    std::map<uint32_t, LossKind> losses;
    TallyRuns(runs_, names_.cases.size(), Trials::kIgnore, [&](uint32_t index, auto tallies) {
      const auto suites = suites_of_run_.find(runs_[index].id);
      if (suites == suites_of_run_.end()) return;
      end_ = index + 1;
      for (const PlacedSuite* suite : suites->second) NoteLabels(*suite, index, tallies);
      ForEachCaseOf(runs_[index], [&](uint32_t number, size_t) {
        const CaseTally& tally = tallies[number];
        if (tally.last.ran()) losses.erase(number);
        if (tally.lost_in == kNoRun || !runs_[tally.lost_in].SharesCommitWith(runs_[index])) return;
        losses[number] = tally.last.vanished() ? kCaseVanished : kCaseBecameASkip;
      });
    });
    for (const auto& [number, kind] : losses) notes_.losses[kind].push_back(NameOfCase(number));
  }

  absl::Status NoteForPage(HistoryFile& file) {
    const std::span<const StoredRun> runs = std::span(runs_).first(end_);
    std::vector<uint32_t> numbers;
    for (const PlacedSuite& suite : suites_)
      numbers.insert(numbers.end(), suite.cases.begin(), suite.cases.end());
    SortDistinct(numbers);
    ASSIGN_OR_RETURN(const auto recent,
                     RecentResults::Read(file, runs, numbers, RecentResults::kUsualDepth));
    NotePasts(recent);
    for (const uint32_t number : numbers) {
      if (const auto slowdown = SlowdownIn(recent.Of(number))) {
        notes_.slower.emplace_back(NameOfCase(number), *slowdown);
      }
    }
    ASSIGN_OR_RETURN(auto benchmarks, file.ReadBenchmarks(runs));
    for (auto& [number, points] : benchmarks) {
      if (!std::ranges::binary_search(numbers, number)) continue;
      KeepLatest(points);
      notes_.benchmarks.emplace_back(NameOfCase(number), std::move(points));
    }
    return absl::OkStatus();
  }

 private:
  NamedCase NameOfCase(uint32_t number) const {
    const StoredCase& one = names_.cases[number];
    return {runs_.front().platform, names_.steps[one.step], one.name};
  }

  void NoteLabels(const PlacedSuite& suite, uint32_t run, std::span<const CaseTally> tallies) {
    for (uint32_t position = 0; position < suite.cases.size(); ++position) {
      const CaseTally& tally = tallies[suite.cases[position]];
      const CaseState state = tally.last;
      if (tally.last_run == run && state.ran() &&
          (state.is(Outcome::kFailed) || state.is(Outcome::kError) ||
           state.is(Outcome::kSoftFailure))) {
        const FailureLabel& label = notes_.labels[{suite.index, position}] = LabelOf(tally, runs_);
        if (label.kind != FailureLabel::Kind::kNew) continue;
        notes_.new_failures.push_back(NameOfCase(suite.cases[position]));
      }
    }
  }

  void NotePasts(const RecentResults& recent) {
    const uint32_t first_run = notes_.runs.size();
    for (const StoredRun& run : std::span(runs_).first(end_))
      notes_.runs.push_back(run.AsPastRun());
    absl::flat_hash_map<std::vector<uint32_t>, uint32_t> numbers;
    std::vector<uint32_t> key;
    for (const PlacedSuite& suite : suites_) {
      if (notes_.past_of.size() <= suite.index) notes_.past_of.resize(suite.index + 1);
      for (const uint32_t number : suite.cases) {
        key.clear();
        for (const RecentResult& result : recent.Of(number))
          key.push_back(result.run << 8 | result.state.bits);
        const auto [entry, is_new] = numbers.try_emplace(key, notes_.pasts.size());
        notes_.past_of[suite.index].push_back(entry->second);
        if (!is_new) continue;
        CasePast& past = notes_.pasts.emplace_back();
        for (const RecentResult& result : recent.Of(number)) {
          past.runs.push_back(first_run + result.run);
          past.letters += LetterOf(result.state);
        }
      }
    }
  }

  const CaseNames& names_;
  std::vector<StoredRun>& runs_;
  const std::vector<PlacedSuite>& suites_;
  HistoryNotes& notes_;
  absl::flat_hash_map<int64_t, std::vector<const PlacedSuite*>> suites_of_run_;
  size_t end_ = 0;  // Past the latest run that has a suite of the merge.
};

}  // namespace

absl::StatusOr<HistoryNotes> RecordRun(const fs::path& path, std::span<const NewSuite> suites,
                                       const AddSettings& settings, bool for_page) {
  ASSIGN_OR_RETURN(HistoryFile file, HistoryFile::OpenToWrite(path));
  ASSIGN_OR_RETURN(AddedResults added, AddResults(file, suites, settings));
  RETURN_IF_ERROR(file.Commit());
  HistoryNotes notes;
  for (PlatformResults& platform : added.platforms) {
    NoteTaker taker(added.names, platform, notes);
    taker.NoteLabelsAndLosses();
    if (for_page) RETURN_IF_ERROR(taker.NoteForPage(file));
  }
  if (!for_page) return notes;
  ASSIGN_OR_RETURN(notes.pass_rates, file.ReadPassRates());
  for (PassRates& rates : notes.pass_rates) KeepLatest(rates.points);
  return notes;
}

}  // namespace proctor
