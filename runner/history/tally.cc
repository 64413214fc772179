#include "runner/history/tally.h"

#include <map>
#include <string_view>

namespace proctor {
namespace {

bool HasVerdict(CaseState state, Trials trials) {
  return trials == Trials::kCount ? state.has(CaseState::kPassed | CaseState::kFailed)
                                  : state.ran();
}

// The runs of a commit need not be neighbours, since old commits get run again. A pass with other
// edits may be a fix, so it shows no flakiness.
void MarkFailuresBesidePasses(std::span<StoredRun> runs, size_t case_count, Trials trials) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<StoredRun*>> by_code;
  for (StoredRun& run : runs) {
    if (!run.commit.empty()) by_code[{run.commit, run.edits}].push_back(&run);
  }
  const auto is_a_sample = [&](CaseState state, uint8_t verdict) {
    return (state.bits & (verdict | CaseState::kReused)) == verdict && HasVerdict(state, trials);
  };
  std::vector<uint32_t> passed_at(case_count);
  uint32_t mark = 0;
  for (const auto& [code, same] : by_code) {
    if (same.size() < 2) continue;
    ++mark;
    for (const StoredRun* run : same) {
      ForEachCaseOf(*run, [&](uint32_t number, size_t place) {
        if (is_a_sample(run->states[place], CaseState::kPassed)) passed_at[number] = mark;
      });
    }
    for (StoredRun* run : same) {
      ForEachCaseOf(*run, [&](uint32_t number, size_t place) {
        CaseState& state = run->states[place];
        if (is_a_sample(state, CaseState::kFailed) && passed_at[number] == mark) {
          state.bits |= CaseState::kPassedAtThisCommit;
        }
      });
    }
  }
}

void AddVerdict(CaseTally& tally, CaseState state, uint32_t run) {
  const bool is_new = !state.has(CaseState::kReused);
  const bool passed = state.has(CaseState::kPassed | CaseState::kPassedAtThisCommit);
  tally.runs += is_new;
  if (is_new && state.has(CaseState::kFailed)) {
    ++tally.failures;
    tally.runs_to_last_failure = tally.runs;
    tally.flaky |= passed;
  }
  if (passed) {
    tally.streak = 0;
  } else if (tally.streak == 0) {
    tally.streak = 1;
    tally.streak_start = run;
  } else {
    tally.streak += is_new;
  }
}

void AddState(CaseTally& tally, CaseState state, uint32_t run, Trials trials) {
  if (HasVerdict(state, trials)) AddVerdict(tally, state, run);
  if (state.ran()) {
    tally.lost_in = kNoRun;
  } else if (state.vanished() || state.skipped()) {
    if (tally.last.ran()) tally.lost_in = run;
  } else if (state.resolved()) {
    tally.streak = 0;
  } else if (tally.is_known()) {
    return;  // The run did not get to it.
  }
  tally.last = state;
  tally.last_run = run;
}

}  // namespace

std::vector<CaseTally> TallyRuns(
    std::span<StoredRun> runs, size_t case_count, Trials trials,
    absl::FunctionRef<void(uint32_t, std::span<const CaseTally>)> after_run) {
  static constexpr uint8_t kPlainPass = CaseState::With(Outcome::kPassed, CaseState::kPassed).bits;
  MarkFailuresBesidePasses(runs, case_count, trials);
  std::vector<CaseTally> tallies(case_count);
  for (uint32_t index = 0; index < runs.size(); ++index) {
    const CaseState* states = runs[index].states.data();
    ForEachCaseOf(runs[index], [&, all = tallies.data()](uint32_t number, size_t place) {
      CaseTally& tally = all[number];
      // Nearly every sample is one more pass.
      if (states[place].bits == kPlainPass && tally.last.bits == kPlainPass) {
        ++tally.runs;
        tally.last_run = index;
      } else {
        AddState(tally, states[place], index, trials);
      }
    });
    after_run(index, tallies);
  }
  return tallies;
}

FailureLabel LabelOf(const CaseTally& tally, std::span<const StoredRun> runs) {
  FailureLabel label{.runs = tally.runs, .failures = tally.failures, .was_flaky = tally.flaky};
  if (tally.fails_by_chance()) {
    label.kind = FailureLabel::Kind::kFlaky;
  } else if (tally.streak > 1) {
    label.kind = FailureLabel::Kind::kFailingSince;
    label.since = runs[tally.streak_start].AsPastRun();
    label.streak = tally.streak;
  }
  return label;
}

}  // namespace proctor
