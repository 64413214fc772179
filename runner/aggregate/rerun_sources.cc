#include "runner/aggregate/rerun_sources.h"

#include <algorithm>
#include <map>

#include "runner/aggregate/carry_over.h"
#include "runner/aggregate/step_logs.h"
#include "runner/masking/mask_results.h"

namespace proctor {
namespace {

// JUnit does not name it, and it is where the step's last run left it.
std::string EarlierLogOf(const StepFacts& facts, const fs::path& out) {
  const LoggedStep step{
      .label = facts.label,
      .attempts = {{.shard = facts.shard_index + 1}, {.shard = std::max(facts.shard_count, 1)}}};
  const std::string name = LogNameOf(step, step.attempts.front());
  std::error_code ignored;
  return fs::exists(out / name, ignored) ? name : "";
}

}  // namespace

std::vector<SuiteSource> WithEarlierResults(std::span<const SuiteSource> sources,
                                            const AggregateOptions& options) {
  std::vector<SuiteSource> updated;
  std::vector<Suite> later;
  std::map<std::pair<std::string, int>, SuiteOrigin> origins;
  for (const SuiteSource& source : sources) {
    if (source.is_another_call) {
      updated.push_back(source);
      continue;
    }
    source.read([&](Suite&& suite, const SuiteOrigin& origin) {
      MaskSecretsIn(suite);
      origins.try_emplace({suite.step.label, suite.step.shard_index}, origin);
      later.push_back(std::move(suite));
    });
  }
  for (Suite& suite : CarryOver(*options.earlier, std::move(later), options.run)) {
    const auto known = origins.find({suite.step.label, suite.step.shard_index});
    const SuiteOrigin origin = known != origins.end()
                                   ? known->second
                                   : SuiteOrigin{.log = EarlierLogOf(suite.step, options.out)};
    updated.push_back(
        {.read = [suite = std::move(suite), origin](const SuiteReceiver& receive) mutable {
          receive(std::move(suite), origin);
        }});
  }
  return updated;
}

}  // namespace proctor
