#include "runner/history/query.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runner/base/status.h"
#include "runner/history/history_file.h"
#include "runner/history/recent_results.h"
#include "runner/platform/pattern.h"

namespace proctor {
namespace {

constexpr size_t kLatestResultsForATime = 5;

std::vector<uint32_t> CasesMatching(const CaseNames& names, const std::string& pattern) {
  std::vector<uint32_t> numbers;
  const auto collect = [&](auto matches) {
    for (uint32_t number = 0; number < names.cases.size(); ++number) {
      if (matches(names.cases[number])) numbers.push_back(number);
    }
  };
  collect([&](const StoredCase& one) { return pattern.empty() || one.name == pattern; });
  if (!numbers.empty()) return numbers;
  const std::string wide = Cat("*", pattern, "*");
  std::vector<bool> step_matches;
  for (const std::string& label : names.steps) step_matches.push_back(WildcardMatches(wide, label));
  collect([&](const StoredCase& one) {
    return step_matches[one.step] || WildcardMatches(wide, one.name);
  });
  return numbers;
}

absl::Status AddPast(HistoryFile& file, std::span<const StoredRun> runs,
                     std::span<const RecentResult> results, CaseHistory& one) {
  for (const RecentResult& result : results) {
    PastResult& past =
        one.past.emplace_back(PastResult{result.run, result.state, SecondsOfCode(result.time)});
    if (!result.state.has(CaseState::kFailed)) continue;
    ASSIGN_OR_RETURN(auto messages, file.ReadMessages(runs[result.run]));
    past.message = std::move(messages[one.number]);
  }
  return absl::OkStatus();
}

absl::StatusOr<PlatformHistory> ReadPlatformHistory(HistoryFile& file, const CaseNames& names,
                                                    const std::string& platform,
                                                    std::vector<uint32_t> numbers, Trials trials) {
  const bool is_one_id = std::ranges::all_of(numbers, [&](uint32_t number) {
    return names.cases[number].name == names.cases[numbers.front()].name;
  });
  ASSIGN_OR_RETURN(std::vector<StoredRun> runs, file.ReadRuns(platform, names));
  const std::vector<CaseTally> tallies = TallyRuns(runs, names.cases.size(), trials);
  std::erase_if(numbers, [&](uint32_t number) {
    return !tallies[number].is_known() || (tallies[number].last.resolved() && !is_one_id);
  });
  ASSIGN_OR_RETURN(const auto recent,
                   RecentResults::Read(file, runs, numbers,
                                       is_one_id ? runs.size() : RecentResults::kUsualDepth));
  ASSIGN_OR_RETURN(auto benchmarks, file.ReadBenchmarks(runs));
  PlatformHistory history{platform};
  for (const StoredRun& run : runs) history.runs.push_back(run.AsPastRun());
  history.cases.reserve(numbers.size());
  for (const uint32_t number : numbers) {
    const std::span<const RecentResult> results = recent.Of(number);
    CaseHistory& one = history.cases.emplace_back(CaseHistory{number, tallies[number]});
    one.seconds = UsualSecondsIn(results.last(std::min(results.size(), kLatestResultsForATime)));
    if (one.tally.last.ran()) one.slowdown = SlowdownIn(results);
    if (const auto points = benchmarks.find(number); points != benchmarks.end()) {
      one.benchmark = std::move(points->second);
    }
    if (is_one_id) RETURN_IF_ERROR(AddPast(file, runs, results, one));
  }
  return history;
}

}  // namespace

absl::StatusOr<HistoryAnswer> QueryHistory(const HistoryQuery& query) {
  ASSIGN_OR_RETURN(HistoryFile file, HistoryFile::OpenToRead(query.file));
  ASSIGN_OR_RETURN(std::vector<std::string> platforms, file.ReadPlatforms());
  std::ranges::sort(platforms);
  HistoryAnswer answer;
  ASSIGN_OR_RETURN(answer.names, file.ReadNames());
  const std::vector<uint32_t> numbers = CasesMatching(answer.names, query.pattern);
  const std::string only = Lower(Trim(query.platform));
  for (const std::string& platform : platforms) {
    if (!only.empty() && Lower(platform) != only) continue;
    ASSIGN_OR_RETURN(answer.platforms.emplace_back(),
                     ReadPlatformHistory(file, answer.names, platform, numbers, query.trials));
  }
  if (!answer.platforms.empty() || platforms.empty()) return answer;
  std::ranges::replace(platforms, "", "no platform");
  return Error("the history ", query.file.string(), " has no run on \"", query.platform,
               "\"; its runs are on ", absl::StrJoin(platforms, ", "));
}

}  // namespace proctor
