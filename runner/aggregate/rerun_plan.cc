#include "runner/aggregate/rerun_plan.h"

#include <algorithm>
#include <climits>

#include "runner/base/text.h"
#include "runner/framework/events.h"
#include "runner/spec/framework.h"

namespace proctor {
namespace {

bool CountsTowardsMinPassed(const Case& result) {
  return result.outcome == Outcome::kPassed || result.skip ||
         (result.outcome == Outcome::kSkipped &&
          result.detail.message.starts_with("needs architecture "));
}

}  // namespace

bool NeedsRerun(const Suite& suite) {
  return std::ranges::any_of(suite.cases,
                             [](const Case& result) { return NeedsRerun(result.outcome); });
}

Scope ScopeOf(const Case& result, const StepFacts& step) {
  const Framework& framework = *FrameworkNamed(step.framework);
  const std::string& id = result.id;
  if (!framework.lists_cases || id.empty() || id == step.label) return Scope::kStep;
  if (framework.ids == Framework::Ids::kDotted)
    return id.ends_with(".*") || !Contains(id, ".") ? Scope::kStep : Scope::kCase;
  if (framework.is_python() && !Contains(id, "::") && id.ends_with(".py"))
    return id.ends_with("conftest.py") || id.ends_with("__init__.py") ? Scope::kStep : Scope::kFile;
  return result.detail.type == kCollectionFailed ? Scope::kStep : Scope::kCase;
}

std::optional<ChosenCases> CasesToRerun(std::span<const Suite* const> shards) {
  ChosenCases chosen;
  int passes = 0;
  bool hides_a_file = false;
  for (const Suite* shard : shards) {
    for (const Case& result : shard->cases) {
      const Scope scope = ScopeOf(result, shard->step);
      if (!NeedsRerun(result.outcome)) {
        passes += CountsTowardsMinPassed(result);
        hides_a_file |= result.skip && result.id == result.name;
        continue;
      }
      // A shared fixture's failure counts for its last case, and any case may have caused it.
      if (scope == Scope::kStep || result.detail.type == kSharedTearDownFailed) return std::nullopt;
      chosen.ids.push_back(result.id);
    }
  }
  // Nobody has counted the cases of a file that the platform skips.
  chosen.carried_passes = hides_a_file ? INT_MAX : passes;
  return chosen;
}

std::string DescribeRerun(size_t cases, size_t whole_steps) {
  if (cases + whole_steps == 0) return "Nothing failed or was left out, so nothing runs again.";
  return Cat("Running ", cases > 0 ? Count(cases, "case") : "",
             cases > 0 && whole_steps > 0 ? " and " : "",
             whole_steps > 0 ? Count(whole_steps, "whole step") : "",
             " that failed or did not run.");
}

}  // namespace proctor
