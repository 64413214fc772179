#include "runner/benchmark/tolerances.h"

#include "runner/step/filter.h"

namespace proctor {

std::map<std::string, double> TolerancesInStep(const Step& step, Expectations& expectations,
                                               std::span<const std::string> ids, double usual) {
  const std::vector<std::string_view> views(ids.begin(), ids.end());
  // The runner gives this error when it reads the cases.
  expectations.SetCollected(views).IgnoreError();
  std::map<std::string, double> tolerances;
  for (const std::string& id : ids) {
    const std::optional<SkipMatch> match = expectations.Match({id});
    const bool is_wanted = step.spec.run_skipped != "only" || Expectations::Skips(match);
    if (is_wanted && !expectations.Excludes(match) && FilterTouches(step, id))
      tolerances[id] = usual;
  }
  for (const Override& change : step.platform.overrides) {
    Skip entry;
    for (const std::string& pattern : change.tests) entry.tests.push_back({pattern});
    SkipMatcher matcher({&entry, 1});
    matcher.SetCollected(step.spec.label, views).IgnoreError();
    for (auto& [id, tolerance] : tolerances) {
      if (change.tests.empty() || matcher.Strongest(step.spec.label, id))
        tolerance = change.tolerance;
    }
  }
  return tolerances;
}

}  // namespace proctor
