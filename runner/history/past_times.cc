#include "runner/history/past_times.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runner/base/hash.h"
#include "runner/base/status.h"
#include "runner/history/history_file.h"
#include "runner/history/recent_results.h"
#include "runner/history/tally.h"
#include "runner/junit/characters.h"
#include "runner/junit/times.h"

namespace proctor {
namespace {

constexpr size_t kRunsForAUsualTime = 5;

absl::StatusOr<std::vector<StoredRun>> RunsWithTimesFor(HistoryFile& file,
                                                        const std::string& platform,
                                                        const CaseNames& names) {
  ASSIGN_OR_RETURN(std::vector<StoredRun> runs, file.ReadRuns(platform, names));
  ASSIGN_OR_RETURN(const std::vector<std::string> platforms, file.ReadPlatforms());
  if (!runs.empty() || platforms.empty()) return runs;
  return file.ReadRuns(platforms.back(), names);
}

}  // namespace

absl::StatusOr<std::string> ReadCaseTimes(const fs::path& history, const std::string& platform,
                                          const std::string& label) {
  ASSIGN_OR_RETURN(HistoryFile file, HistoryFile::OpenToRead(history));
  ASSIGN_OR_RETURN(const CaseNames names, file.ReadNames());
  ASSIGN_OR_RETURN(std::vector<StoredRun> runs, RunsWithTimesFor(file, platform, names));
  const std::vector<CaseTally> tallies = TallyRuns(runs, names.cases.size());
  std::vector<uint32_t> numbers;
  for (uint32_t number = 0; number < tallies.size(); ++number) {
    const std::string& step = names.steps[names.cases[number].step];
    if (tallies[number].is_present() && !step.empty() && (label.empty() || step == label)) {
      numbers.push_back(number);
    }
  }
  ASSIGN_OR_RETURN(const auto recent, RecentResults::Read(file, runs, numbers, kRunsForAUsualTime));
  std::string lines;
  for (const uint32_t number : numbers) {
    const std::optional<double> seconds = UsualSecondsIn(recent.Of(number));
    if (!seconds) continue;
    const StoredCase& one = names.cases[number];
    Append(lines, FormatSeconds(*seconds, /*fine=*/true), "\t",
           PrintableName(names.steps[one.step]), "\t", one.name, "\n");
  }
  return lines;
}

absl::StatusOr<std::vector<float>> AgreeOnStepSeconds(const fs::path& history,
                                                      const StepDivision& division) {
  ASSIGN_OR_RETURN(HistoryFile file, HistoryFile::OpenToWrite(history));
  ASSIGN_OR_RETURN(const CaseNames names, file.ReadNames());
  ASSIGN_OR_RETURN(const std::vector<StoredRun> runs,
                   RunsWithTimesFor(file, division.platform, names));
  std::vector<std::vector<float>> latest(names.steps.size());
  for (size_t i = runs.size(); i-- > 0;) {
    for (const StepOfRun& step : runs[i].steps) {
      std::vector<float>& seconds = latest[step.step];
      if (step.seconds > 0 && seconds.size() < kRunsForAUsualTime) seconds.push_back(step.seconds);
    }
  }
  const std::vector<std::string>& labels = division.labels;
  std::vector<float> usual(labels.size());
  for (size_t step = 0; step < latest.size(); ++step) {
    const auto label = std::ranges::lower_bound(labels, names.steps[step]);
    if (latest[step].empty() || label == labels.end() || *label != names.steps[step]) continue;
    std::ranges::sort(latest[step]);
    usual[label - labels.begin()] = latest[step][latest[step].size() / 2];
  }
  const uint64_t key = StableHash(Cat(Lower(division.platform), "\n", division.commit, "\n",
                                      division.parts, "\n", absl::StrJoin(labels, "\n")));
  // A commit's answer stays for jobs that are retried. With no commit it would stay for ever.
  ASSIGN_OR_RETURN(
      usual, file.AgreeOn(key, std::move(usual), division.commit.empty() ? division.parts : 0));
  RETURN_IF_ERROR(file.Commit());
  return usual;
}

}  // namespace proctor
