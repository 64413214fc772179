#pragma once

// What changes in a step that runs only chosen cases.

#include <span>

#include "absl/container/flat_hash_map.h"
#include "runner/framework/events.h"
#include "runner/junit/model.h"
#include "runner/spec/chosen_cases.h"
#include "runner/step/step.h"

namespace proctor {

void ChooseOnly(std::optional<ChosenCases> chosen, RunSettings& settings);

// Call it once the platform's overrides are in the spec.
void AdaptToChosenCases(Step& step);

// Tells which cases `only_cases` names: by their ids, as reports spell those, or by their files.
class ChosenOrder {
 public:
  explicit ChosenOrder(const RunSettings& settings);

  // Cases run by rising place, and else as they were collected. None if it is not named.
  std::optional<size_t> PlaceOf(const std::string& id) const;
  // Clears `chosen` for the cases that are not to run.
  void Narrow(std::span<const CaseName> cases, std::vector<bool>& chosen) const;

 private:
  absl::flat_hash_map<std::string, size_t> places_;
  bool is_a_rerun_;
};

// Those among `cases`, and any that `--failed` carries over.
int64_t PassesOfBothRuns(const RunSettings& settings, std::span<const Case> cases);

// Each case that `--case` names and the suite lacks is an error.
void AddMissingChosenCases(const Step& step, Suite& suite);

}  // namespace proctor
