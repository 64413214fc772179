#include "runner/history/add_results.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "runner/base/hash.h"
#include "runner/base/status.h"
#include "runner/history/absent_cases.h"
#include "runner/junit/times.h"

namespace proctor {
namespace {

// Numbers steps and cases, and adds those that are new.
class NameIndex {
 public:
  explicit NameIndex(CaseNames& names) : names_(names), cases_(names.cases.size()) {
    for (uint32_t i = 0; i < names.steps.size(); ++i) steps_[names.steps[i]] = i;
    for (uint32_t i = 0; i < names.cases.size(); ++i) {
      cases_[StableHash(names.cases[i].name, names.cases[i].step)] = i;
    }
  }

  uint32_t NumberOfStep(const std::string& label) {
    const auto [entry, is_new] = steps_.try_emplace(label, names_.steps.size());
    if (is_new) names_.steps.push_back(label);
    return entry->second;
  }

  uint32_t NumberOfCase(uint32_t step, std::string_view name, bool is_group) {
    const auto [entry, is_new] = cases_.try_emplace(StableHash(name, step), names_.cases.size());
    if (is_new) names_.cases.push_back({step, is_group, std::string(name)});
    return entry->second;
  }

  const CaseNames& names() const { return names_; }

 private:
  CaseNames& names_;
  absl::flat_hash_map<std::string, uint32_t> steps_;
  absl::flat_hash_map<uint64_t, uint32_t> cases_;
};

// A suite, with what the history knows of it.
struct Arrival {
  const NewSuite* suite;
  std::string commit;
  std::string edits;
  // Stands for the results, whichever run reports them. A cached step's are the same again.
  uint64_t results_digest = 0;
  uint64_t report_digest = 0;  // For the results in this run.
  bool has_known_results = false;
  int64_t run = 0;  // That has this very suite.
  std::vector<uint32_t> cases;
};

// The suites of one run of a step, such as its shards. Other tools' reports are one step together.
using StepArrivals = std::vector<Arrival*>;

Arrival ArrivalOf(const NewSuite& suite, const AddSettings& settings) {
  Arrival arrival = suite.run.commit.empty() ? Arrival{&suite, settings.commit, settings.edits}
                                             : Arrival{&suite, suite.run.commit, suite.run.edits};
  // With no start time, equal results may well be new ones.
  arrival.results_digest =
      suite.started ? suite.contents : StableHash(arrival.commit + suite.run.id, suite.contents);
  const std::string reporter =
      suite.run.id.empty() && suite.cached ? "@" + arrival.commit : suite.run.id;
  arrival.report_digest =
      reporter.empty() ? arrival.results_digest : StableHash(reporter, arrival.results_digest);
  return arrival;
}

int64_t TimeOfSuite(const NewSuite& suite) {
  const std::optional<absl::Time> own = suite.cached ? std::nullopt : suite.started;
  return absl::ToUnixSeconds(ParseTimestamp(suite.run.date).value_or(own.value_or(absl::Now())));
}

StepOfRun SumUpStep(uint32_t number, const StepArrivals& arrivals) {
  const NewSuite& first = *arrivals.front()->suite;
  StepOfRun step{first.scope, number};
  std::set<int> shards;
  int shard_count = 0;
  bool is_timed = true;
  for (const Arrival* arrival : arrivals) {
    const NewSuite& suite = *arrival->suite;
    if (suite.scope != step.scope) step.scope = 0;
    shards.insert(suite.shard_index);
    shard_count = std::max(shard_count, suite.shard_count);
    step.seconds += static_cast<float>(suite.seconds);
    is_timed &= !suite.has_carried_cases;
  }
  if (std::ssize(shards) < shard_count) step.scope = 0;
  if (step.scope == 0 || !is_timed) step.seconds = 0;
  return step;
}

struct RunEntry {
  uint32_t number;
  uint16_t time;
  CaseState state;
};

void SetEntries(std::vector<RunEntry>& entries, StoredRun& run, RunDetails& details) {
  std::ranges::sort(entries, {}, &RunEntry::number);
  run.ranges.clear();
  run.states.clear();
  details.times.clear();
  for (const RunEntry& entry : entries) {
    if (run.ranges.empty() || run.ranges.back().first + run.ranges.back().count != entry.number) {
      run.ranges.push_back({entry.number});
    }
    ++run.ranges.back().count;
    run.states.push_back(entry.state);
    details.times.push_back(entry.time);
  }
}

class PlatformAddition {
 public:
  PlatformAddition(HistoryFile& file, NameIndex& index, const AddSettings& settings,
                   std::span<const NewSuite* const> suites)
      : file_(file), index_(index), settings_(settings), platform_(suites.front()->platform) {
    for (const NewSuite* suite : suites) arrivals_.push_back(ArrivalOf(*suite, settings));
  }

  absl::StatusOr<PlatformResults> Run() && {
    ASSIGN_OR_RETURN(results_.runs, file_.ReadRuns(platform_, index_.names()));
    if (!results_.runs.empty()) platform_ = results_.runs.front().platform;
    RETURN_IF_ERROR(RecogniseArrivals());
    std::vector<NewRun> new_runs;
    for (StepArrivals& step : GroupByStep()) {
      NumberCases(step);
      const auto is_new = [](const Arrival* arrival) {
        return arrival->run == 0 && !(arrival->suite->label.empty() && arrival->cases.empty());
      };
      if (std::ranges::any_of(step, is_new)) AddToARun(std::move(step), new_runs);
    }
    std::ranges::stable_sort(new_runs, {}, &NewRun::time);
    for (const NewRun& run : new_runs) RETURN_IF_ERROR(Store(run));
    for (Arrival& arrival : arrivals_) {
      results_.suites.push_back({arrival.suite->index, arrival.run, std::move(arrival.cases)});
    }
    return std::move(results_);
  }

 private:
  struct NewRun {
    std::string commit;
    std::string edits;
    int64_t time = INT64_MIN;
    std::map<uint32_t, StepArrivals> steps;
  };

  absl::Status RecogniseArrivals() {
    absl::flat_hash_map<uint64_t, int64_t> run_with;
    for (const Arrival& arrival : arrivals_) {
      run_with.insert({{arrival.results_digest, 0}, {arrival.report_digest, 0}});
    }
    for (const StoredRun& run : results_.runs) {
      ASSIGN_OR_RETURN(const std::vector<uint64_t> digests, file_.ReadDigests(run));
      for (const uint64_t digest : digests) {
        const auto entry = run_with.find(digest);
        if (entry != run_with.end() && entry->second == 0) entry->second = run.id;
      }
    }
    std::set<std::string_view> new_files;
    for (Arrival& arrival : arrivals_) {
      arrival.has_known_results = run_with[arrival.results_digest] != 0;
      arrival.run = run_with[arrival.report_digest];
      if (arrival.run == 0 && !arrival.suite->started) new_files.insert(arrival.suite->source_file);
    }
    // One that has no start time is new if its neighbours are.
    for (Arrival& arrival : arrivals_) {
      if (arrival.suite->started || !new_files.contains(arrival.suite->source_file)) continue;
      arrival.has_known_results = false;
      arrival.run = 0;
    }
    return absl::OkStatus();
  }

  std::vector<StepArrivals> GroupByStep() {
    std::vector<StepArrivals> steps;
    std::map<std::array<std::string_view, 3>, size_t> latest;
    for (Arrival& arrival : arrivals_) {
      const NewSuite& suite = *arrival.suite;
      const auto [entry, is_new] = latest.try_emplace({arrival.commit, suite.label, suite.run.id});
      // A step's own test.xml names no run, so only the file tells two runs of it apart.
      const auto is_the_same_shard = [&](const Arrival* other) {
        return other->suite->shard_index == suite.shard_index &&
               other->suite->source_file != suite.source_file;
      };
      if (is_new ||
          (!suite.label.empty() && std::ranges::any_of(steps[entry->second], is_the_same_shard))) {
        entry->second = steps.size();
        steps.emplace_back();
      }
      steps[entry->second].push_back(&arrival);
    }
    return steps;
  }

  // A name that comes again is another case, as in junit.xml.
  void NumberCases(const StepArrivals& arrivals) {
    const uint32_t step = index_.NumberOfStep(arrivals.front()->suite->label);
    absl::flat_hash_map<uint32_t, uint32_t> uses;
    for (Arrival* arrival : arrivals) {
      const NewSuite& suite = *arrival->suite;
      for (size_t position = 0; position < suite.results.size(); ++position) {
        std::string_view name = suite.NameAt(position);
        const bool is_group = suite.results[position].is_group;
        uint32_t number = index_.NumberOfCase(step, name, is_group);
        for (uint32_t count; (count = ++uses[number]) > 1;) {
          number = index_.NumberOfCase(step, Cat(index_.names().cases[number].name, " #", count),
                                       is_group);
        }
        arrival->cases.push_back(number);
      }
    }
  }

  void AddToARun(StepArrivals arrivals, std::vector<NewRun>& runs) {
    const Arrival& first = *arrivals.front();
    const uint32_t step = index_.NumberOfStep(first.suite->label);
    auto run = std::ranges::find_if(runs, [&](const NewRun& other) {
      return other.commit == first.commit && other.edits == first.edits &&
             !other.steps.contains(step);
    });
    if (run == runs.end()) run = runs.insert(run, {first.commit, first.edits});
    for (const Arrival* arrival : arrivals)
      run->time = std::max(run->time, TimeOfSuite(*arrival->suite));
    run->steps[step] = std::move(arrivals);
  }

  // For each step, whether a run may lack it.
  std::vector<bool> StepsElsewhere() const {
    const std::vector<std::string>& labels = index_.names().steps;
    absl::flat_hash_set<std::string> excused(settings_.steps_elsewhere.begin(),
                                             settings_.steps_elsewhere.end());
    for (const Arrival& arrival : arrivals_) {
      // A report or a part is missing, so there is no telling what was run.
      if (arrival.suite->label.empty() && arrival.suite->scope == 0) {
        return std::vector<bool>(labels.size(), true);
      }
      excused.insert(arrival.suite->label);
    }
    std::vector<bool> elsewhere;
    for (const std::string& label : labels) elsewhere.push_back(excused.contains(label));
    return elsewhere;
  }

  static void Gather(const Arrival& arrival, std::vector<RunEntry>& entries, RunDetails& details) {
    const NewSuite& suite = *arrival.suite;
    const uint8_t reused = suite.cached || arrival.has_known_results ? CaseState::kReused : 0;
    for (size_t position = 0; position < suite.results.size(); ++position) {
      RunEntry& entry = entries.emplace_back(RunEntry{
          arrival.cases[position], suite.results[position].time, suite.results[position].state});
      entry.state.bits |= reused;
    }
    details.digests.push_back(arrival.results_digest);
    if (arrival.report_digest != arrival.results_digest)
      details.digests.push_back(arrival.report_digest);
    for (const auto& [position, message] : suite.messages) {
      details.messages[arrival.cases[position]] = message;
    }
    for (const auto& [position, figures] : suite.benchmarks) {
      if (reused != 0 || suite.results[position].state.has(CaseState::kReused)) continue;
      details.benchmarks[arrival.cases[position]] = figures;
    }
  }

  absl::Status Store(const NewRun& new_run) {
    StoredRun run{.platform = platform_,
                  .commit = new_run.commit,
                  .time = new_run.time,
                  .scope = settings_.scope.empty() ? 0 : StableHash(settings_.scope) | 1,
                  .edits = new_run.edits};
    RunDetails details;
    std::vector<RunEntry> entries;
    for (const auto& [step, arrivals] : new_run.steps) {
      run.steps.push_back(SumUpStep(step, arrivals));
      for (const Arrival* arrival : arrivals) Gather(*arrival, entries, details);
    }
    SetEntries(entries, run, details);

    std::vector<StoredRun>& runs = results_.runs;
    const auto place = std::ranges::upper_bound(runs, run.time, {}, &StoredRun::time);
    const AbsentCases absent =
        FindAbsentCases(run, {runs.begin(), place}, index_.names(), StepsElsewhere());
    for (const auto& [number, state] : absent.cases) entries.push_back({number, 0, state});
    for (StepOfRun& step : run.steps) {
      if (step.step == absent.filtered_step) step.scope = 0;
    }
    run.steps.insert(run.steps.end(), absent.steps.begin(), absent.steps.end());
    if (!absent.cases.empty()) SetEntries(entries, run, details);

    RETURN_IF_ERROR(file_.AddNames(index_.names()));
    RETURN_IF_ERROR(file_.AddRun(run, details));
    for (const auto& [step, arrivals] : new_run.steps) {
      for (Arrival* arrival : arrivals) arrival->run = run.id;
    }
    runs.insert(place, std::move(run));
    return absl::OkStatus();
  }

  HistoryFile& file_;
  NameIndex& index_;
  const AddSettings& settings_;
  std::string platform_;
  std::vector<Arrival> arrivals_;
  PlatformResults results_;
};

}  // namespace

absl::StatusOr<AddedResults> AddResults(HistoryFile& file, std::span<const NewSuite> suites,
                                        const AddSettings& settings) {
  std::map<std::string, std::vector<const NewSuite*>> by_platform;
  for (const NewSuite& suite : suites) by_platform[Lower(suite.platform)].push_back(&suite);
  AddedResults added;
  ASSIGN_OR_RETURN(added.names, file.ReadNames());
  NameIndex index(added.names);
  for (const auto& [platform, own] : by_platform) {
    ASSIGN_OR_RETURN(added.platforms.emplace_back(),
                     PlatformAddition(file, index, settings, own).Run());
  }
  return added;
}

}  // namespace proctor
