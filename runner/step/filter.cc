#include "runner/step/filter.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/platform/pattern.h"
#include "runner/step/only_some_cases.h"

namespace proctor {
namespace {

// GoogleTest's own language: `A.*:B.*-A.Slow`.
bool GtestFilterMatches(std::string_view filter, std::string_view id) {
  const auto any_matches = [&](std::string_view patterns) {
    return std::ranges::any_of(Split(patterns, ':'), [&](std::string_view pattern) {
      return WildcardMatches(pattern, id);
    });
  };
  const size_t dash = filter.find('-');
  return (dash == 0 || any_matches(filter.substr(0, dash))) &&
         (dash == filter.npos || !any_matches(filter.substr(dash + 1)));
}

bool MatchesAnywhere(const std::string& filter, std::string_view id) {
  const std::string dotted = absl::StrReplaceAll(AbslView(id), {{"::", "."}});
  const std::vector<std::string> choices = absl::StrSplit(filter, " or ");
  return std::ranges::any_of(choices, [&](const std::string& choice) {
    const std::string pattern = Cat("*", choice, "*");
    return WildcardMatches(pattern, id) || WildcardMatches(pattern, dotted);
  });
}

// Each shard's process has its own.
std::string WithoutAddresses(std::string id) {
  static const LazyRE2 kAddress = {"0x[0-9a-f]{8,}"};
  RE2::GlobalReplace(&id, *kAddress, "");
  return id;
}

}  // namespace

std::vector<bool> ChooseCases(const Step& step, std::span<const CaseName> cases) {
  const RunSettings& settings = step.settings;
  const std::string& filter = settings.filter;
  std::vector<bool> chosen(cases.size(), true);
  if (!filter.empty()) {
    const bool is_gtest = step.spec.framework->ids == Framework::Ids::kDotted;
    const bool is_an_id = std::ranges::count(cases, filter, &CaseName::id) > 0;
    const auto is_named = [&](const CaseName& name) {
      if (is_an_id) return ExactIdMatches(filter, name.id);
      return is_gtest ? GtestFilterMatches(filter, name.id) : IdMatches(filter, name.id);
    };
    // The id of test_1 must not also choose test_10.
    const bool names_a_case = std::ranges::any_of(cases, is_named);
    for (size_t i = 0; i < cases.size(); ++i) {
      chosen[i] = names_a_case ? is_named(cases[i]) : MatchesAnywhere(filter, cases[i].id);
    }
  }
  if (settings.only_cases) ChosenOrder(settings).Narrow(cases, chosen);
  if (settings.shard_count > 1) {
    std::vector<size_t> order(cases.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<std::string> keys;
    for (const CaseName& name : cases) keys.push_back(WithoutAddresses(name.id));
    std::ranges::stable_sort(
        order, {}, [&](size_t index) -> auto& { return keys[index]; });
    for (size_t rank = 0; rank < order.size(); ++rank) {
      // Apart from what it depends on, a case would skip itself.
      const size_t shard = cases[order[rank]].has_dependencies ? 0 : rank % settings.shard_count;
      if (static_cast<int>(shard) != settings.shard_index) chosen[order[rank]] = false;
    }
  }
  return chosen;
}

bool ShardOwns(const RunSettings& settings, std::string_view id) {
  const uint64_t sum =
      std::accumulate(id.begin(), id.end(), uint64_t{0},
                      [](uint64_t total, unsigned char byte) { return total + byte; });
  return settings.shard_count <= 1 ||
         static_cast<int>(sum % settings.shard_count) == settings.shard_index;
}

bool FilterTouches(const Step& step, std::string_view id) {
  return MatchesAnywhere(step.settings.filter, id) || IdMatches(id, step.settings.filter);
}

}  // namespace proctor
