#include "runner/step/only_some_cases.h"

#include <algorithm>
#include <set>

#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/step/expectations.h"

namespace proctor {

void ChooseOnly(std::optional<ChosenCases> chosen, RunSettings& settings) {
  if (!chosen) return;
  settings.only_cases = std::move(chosen->ids);
  settings.carried_passes = chosen->carried_passes;
}

void AdaptToChosenCases(Step& step) {
  RunSettings& settings = step.settings;
  if (!settings.only_cases) return;
  if (!settings.carried_passes) {
    step.spec.workers = "1";
    step.spec.retries = 0;
    settings.caller["PROCTOR_ONE_PROCESS"] = "1";  // Against pytest-xdist.
  } else if (!step.spec.expect_error.empty()) {
    // No report says whether a case that passed did so by raising that error.
    settings.only_cases.reset();
    settings.carried_passes.reset();
  } else {
    settings.caller["PROCTOR_CONTINUES_A_RUN"] = "1";
  }
}

ChosenOrder::ChosenOrder(const RunSettings& settings)
    : is_a_rerun_(settings.carried_passes.has_value()) {
  for (const std::string& id : *settings.only_cases)
    places_.try_emplace(id, is_a_rerun_ ? 0 : places_.size());
}

std::optional<size_t> ChosenOrder::PlaceOf(const std::string& id) const {
  auto place = places_.find(id);
  if (place == places_.end()) place = places_.find(PrintableName(id));
  if (place == places_.end()) place = places_.find(id.substr(0, id.find("::")));
  return place == places_.end() ? std::nullopt : std::optional(place->second);
}

void ChosenOrder::Narrow(std::span<const CaseName> cases, std::vector<bool>& chosen) const {
  // Under pytest-dependency, a failure would only skip itself without the cases that it needs.
  // CTest's adapter adds its fixtures itself.
  const bool needs_dependencies =
      is_a_rerun_ && std::ranges::any_of(cases, [&](const CaseName& name) {
        return name.has_dependencies && Contains(name.id, ".py::") && PlaceOf(name.id);
      });
  for (size_t i = 0; i < cases.size(); ++i) {
    if (!PlaceOf(cases[i].id) && !(needs_dependencies && cases[i].has_dependencies))
      chosen[i] = false;
  }
}

int64_t PassesOfBothRuns(const RunSettings& settings, std::span<const Case> cases) {
  std::optional<ChosenOrder> chosen;
  if (settings.carried_passes) chosen.emplace(settings);
  // A case that ran only because another depends on it is among the carried ones.
  return settings.carried_passes.value_or(0) +
         std::ranges::count_if(cases, [&](const Case& result) {
           return result.outcome == Outcome::kPassed && (!chosen || chosen->PlaceOf(result.id));
         });
}

void AddMissingChosenCases(const Step& step, Suite& suite) {
  const RunSettings& settings = step.settings;
  if (!settings.only_cases || settings.carried_passes) return;
  // The step's own result says why it ran none.
  if (step.spec.framework->lists_cases &&
      std::ranges::count(suite.cases, step.spec.label, &Case::id) > 0)
    return;
  std::set<std::string> found;
  for (const Case& result : suite.cases)
    found.insert({result.id, PrintableName(result.id), result.id.substr(0, result.id.find("::"))});
  for (const std::string& id : *settings.only_cases) {
    if (found.contains(id)) continue;
    suite.cases.push_back({id, step.spec.label, id, 0, Outcome::kNotRun, {"", kNoSuchCase}});
  }
}

}  // namespace proctor
