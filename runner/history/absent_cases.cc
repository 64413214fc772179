#include "runner/history/absent_cases.h"

#include <algorithm>
#include <map>

namespace proctor {
namespace {

// Goes back from a run, until each step has been held against one earlier run.
class AbsenceSearch {
 public:
  AbsenceSearch(const StoredRun& run, const CaseNames& names, const std::vector<bool>& elsewhere)
      : run_(run),
        names_(names),
        is_accounted_for_(names.cases.size()),
        is_in_this_code_(names.cases.size()),
        own_step_(names.steps.size()),
        is_settled_(names.steps.size()) {
    for (const StepOfRun& step : run.steps) own_step_[step.step] = &step;
    for (uint32_t step = 0; step < names.steps.size(); ++step) {
      is_settled_[step] = own_step_[step] != nullptr
                              ? own_step_[step]->scope == 0
                              : run.scope == 0 || elsewhere[step] || !IsLabelled(step);
    }
    ForEachCaseOf(run, [&](uint32_t number, size_t place) {
      is_accounted_for_[number] = true;
      const StoredCase& one = names.cases[number];
      if (one.is_group && run.states[place].skipped()) {
        whole_skips_[{one.step, one.name}] = CaseState::With(*run.states[place].outcome());
      }
    });
    is_own_ = is_accounted_for_;
  }

  // Other tools' reports do not say that they are shards or filtered. But a case that another run
  // of the same code had is still there.
  void NoteCasesOfSameCode(const StoredRun& earlier) {
    ForEachCaseOf(earlier, [&](uint32_t number, size_t place) {
      if (IsLabelled(names_.cases[number].step) || earlier.states[place].gone()) return;
      is_in_this_code_[number] = true;
    });
  }

  void LookAt(const StoredRun& earlier) {
    std::vector<Compare> compare(names_.steps.size(), Compare::kNothing);
    const bool shares_a_step = std::ranges::any_of(earlier.steps, [&](const StepOfRun& step) {
      return own_step_[step.step] != nullptr && IsLabelled(step.step);
    });
    bool has_work = false;
    for (const StepOfRun& step : earlier.steps) {
      if (is_settled_[step.step]) continue;
      compare[step.step] = WhatToCompare(step, earlier, shares_a_step);
      has_work |= compare[step.step] != Compare::kNothing;
    }
    if (!has_work) return;
    std::vector<bool> has_absences(names_.steps.size());
    ForEachCaseOf(earlier, [&](uint32_t number, size_t place) {
      if (is_accounted_for_[number]) return;
      const StoredCase& one = names_.cases[number];
      if (compare[one.step] < (one.is_group ? Compare::kGroups : Compare::kAll)) return;
      is_accounted_for_[number] = true;
      if (is_in_this_code_[number]) {
        if (run_.HasSameCodeAs(earlier) && !earlier.states[place].gone()) {
          found_.filtered_step = one.step;
        }
        return;
      }
      const CaseState before = earlier.states[place];
      // Every run of the commit that lost it says so, and later runs do not.
      if (before.resolved() || (before.vanished() && !run_.SharesCommitWith(earlier))) return;
      found_.cases.emplace_back(number, before.vanished() ? before : StateNow(one, before));
      has_absences[one.step] = true;
    });
    for (const StepOfRun& step : earlier.steps) {
      if (has_absences[step.step] && own_step_[step.step] == nullptr) {
        found_.steps.push_back({step.scope, step.step});
      }
    }
  }

  AbsentCases Finish() && { return std::move(found_); }

 private:
  enum class Compare : uint8_t { kNothing, kGroups, kAll };

  bool IsLabelled(uint32_t step) const { return !names_.steps[step].empty(); }

  Compare WhatToCompare(const StepOfRun& step, const StoredRun& earlier, bool shares_a_step) {
    const StepOfRun* own = own_step_[step.step];
    if (own == nullptr) {
      if (earlier.scope != run_.scope) return Compare::kNothing;
      is_settled_[step.step] = true;
      return shares_a_step ? Compare::kAll : Compare::kNothing;
    }
    // What kept it from running whole, such as a file that failed to import, is over.
    if (step.scope == 0) return Compare::kGroups;
    // Other tools' reports have no label, so only their cases show that two are of one suite.
    if (step.scope != own->scope || !(IsLabelled(step.step) || SharesACase(earlier, step.step))) {
      return Compare::kNothing;
    }
    is_settled_[step.step] = true;
    return Compare::kAll;
  }

  bool SharesACase(const StoredRun& earlier, uint32_t step) const {
    bool shares = false;
    ForEachCaseOf(earlier, [&](uint32_t number, size_t place) {
      shares = shares || (is_own_[number] && names_.cases[number].step == step &&
                          !names_.cases[number].is_group && !earlier.states[place].gone());
    });
    return shares;
  }

  CaseState StateNow(const StoredCase& one, CaseState before) const {
    if (one.is_group && !before.is(Outcome::kPassed)) return {CaseState::kResolved};
    const std::string_view name = one.name;
    for (const std::string_view group :
         {name.substr(0, name.find("::")), std::string_view{names_.steps[one.step]}}) {
      const auto skip = whole_skips_.find({one.step, group});
      if (skip != whole_skips_.end()) return skip->second;
    }
    return {CaseState::kVanished};
  }

  const StoredRun& run_;
  const CaseNames& names_;
  std::vector<bool> is_own_;
  std::vector<bool> is_accounted_for_;
  std::vector<bool> is_in_this_code_;
  std::vector<const StepOfRun*> own_step_;
  std::vector<bool> is_settled_;
  std::map<std::pair<uint32_t, std::string_view>, CaseState> whole_skips_;
  AbsentCases found_;
};

}  // namespace

AbsentCases FindAbsentCases(const StoredRun& run, std::span<const StoredRun> earlier,
                            const CaseNames& names, const std::vector<bool>& elsewhere) {
  AbsenceSearch search(run, names, elsewhere);
  for (const StoredRun& other : earlier) {
    if (run.HasSameCodeAs(other)) search.NoteCasesOfSameCode(other);
  }
  for (size_t i = earlier.size(); i-- > 0;) search.LookAt(earlier[i]);
  return std::move(search).Finish();
}

}  // namespace proctor
