#include "runner/history/new_results.h"

#include <algorithm>
#include <cmath>

#include "re2/re2.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/report/benchmarks.h"
#include "runner/report/case_table.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

constexpr size_t kLongestUnit = 40;

std::optional<PastFigures> FiguresOf(const Case& result) {
  const std::optional<BenchmarkFigures> figures = BenchmarkFigures::Of(result);
  if (!figures) return std::nullopt;
  const auto if_known = [](double number) {
    return number > 0 && std::isfinite(number) ? std::optional(number) : std::nullopt;
  };
  return PastFigures{figures->ratio, if_known(figures->low), if_known(figures->high),
                     if_known(figures->candidate), FirstLine(figures->unit, kLongestUnit)};
}

bool IsSkippedWhole(const Suite& suite) {
  return suite.cases.size() == 1 && suite.cases[0].id == suite.step.label &&
         CaseState::Of(suite.cases[0]).skipped();
}

uint64_t ScopeOf(const Suite& suite) {
  const StepFacts& step = suite.step;
  const bool only_skipped =
      step.had_no_skips ||
      std::ranges::count(step.absent, AbsentCase::Why::kNotSkipped, &AbsentCase::why) > 0;
  if (only_skipped || (step.partial && !IsSkippedWhole(suite))) return 0;
  if (suite.run.call.empty()) return StableHash("") | 1;
  // The words of `proctor run`, and the folder that they run in, may choose among the cases.
  static const LazyRE2 kFolder = {R"(--cwd[= ]((?:'[^']*'|[^' ])+))"};
  std::string folder;
  RE2::PartialMatch(step.repeat, *kFolder, &folder);
  return StableHash(step.repeat_tail + folder) | 1;
}

}  // namespace

NewSuite NewSuite::From(const Suite& suite, uint32_t index, bool cached, std::string source_file) {
  const StepFacts& step = suite.step;
  NewSuite taken{
      index,  std::move(source_file), step.platform,    step.label,    suite.run,     suite.started,
      cached, step.shard_index,       step.shard_count, suite.seconds, ScopeOf(suite)};
  // Such errors tell of a damaged report or a missing part, and are no tests.
  if (step.label.empty() && step.partial) return taken;
  taken.results.reserve(suite.cases.size());
  std::vector<int64_t> exact;
  WrittenTitles titles(suite);
  for (const Case& result : suite.cases) {
    const CaseState state = CaseState::Of(result);
    const uint32_t position = taken.results.size();
    // Errors that belong to no test have names such as `(report)`.
    const bool is_group = StandsForMany(result, step) || result.name.starts_with('(');
    taken.names += titles.Next(result);
    taken.results.push_back({static_cast<uint32_t>(taken.names.size()),
                             CodeOfSeconds(result.seconds), state, is_group});
    exact.push_back(std::llround(result.seconds * 1e6) << 8 | (state.bits & ~CaseState::kReused));
    taken.has_carried_cases |= state.has(CaseState::kReused);
    if (state.has(CaseState::kFailed)) {
      taken.messages[position] = HeadlineOf(
          state.has(CaseState::kPassed) ? FirstFailedTry(result)->detail : result.detail);
    }
    if (auto figures = FiguresOf(result)) taken.benchmarks[position] = *std::move(figures);
  }
  const std::string head = Cat(step.label, "\n", step.shard_index, "\n", suite.hostname, "\n",
                               absl::ToUnixMicros(suite.started.value_or(absl::UnixEpoch())));
  taken.contents =
      StableHash({reinterpret_cast<const char*>(exact.data()), exact.size() * sizeof(int64_t)},
                 StableHash(taken.names, StableHash(head)));
  return taken;
}

std::string_view NewSuite::NameAt(size_t position) const {
  const size_t start = position == 0 ? 0 : results[position - 1].name_end;
  return std::string_view{names}.substr(start, results[position].name_end - start);
}

}  // namespace proctor
