#include "runner/suite/run_planner.h"

#include <fcntl.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "runner/base/status.h"
#include "runner/device/jit_cache.h"
#include "runner/device/lease_folder.h"
#include "runner/device/listing.h"
#include "runner/junit/report_search.h"
#include "runner/platform/load.h"
#include "runner/suite/question.h"

namespace proctor {
namespace {

// Several times what asking Bazel costs.
constexpr double kSecondsWorthPlanning = 2;
// Stands for 0, which in the history means unknown.
constexpr double kNoTime = 1e-3;

UniqueFd OpenCacheFolder(const fs::path& scratch) {
  return UniqueFd(open(ChooseCacheFolder(scratch).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

}  // namespace

RunPlanner::RunPlanner(std::vector<std::string> bazel_test, std::vector<std::string> targets,
                       const fs::path& scratch)
    : bazel_test_(std::move(bazel_test)),
      targets_(std::move(targets)),
      workspace_(RealPath(".")),
      history_(OpenCacheFolder(scratch).get()) {}

std::vector<std::string> RunPlanner::SizeToPool() const {
  const double leased = history_.RecallSeconds(KeyOfRun("leased"));
  if (leased > 0 && leased < kSecondsWorthPlanning) return {};
  // Only Bazel knows which platform the flags and .bazelrc select.
  const std::string selected[] = {"@rules_proctor//configs:selected"};
  const std::string events =
      AskBazel(bazel_test_, {"--nobuild_tests_only", "--build_tag_filters="}, selected)
          .value_or(BazelAnswer())
          .events;
  std::string uri;
  if (RE2::PartialMatch(
          events,
          R"re("optionName":"(?:jobs|local_test_jobs|remote_executor)","optionValue":"[^"])re") ||
      !RE2::PartialMatch(events, R"re("uri":"([^"]*/selected\.json)")re", &uri)) {
    return {};
  }
  const absl::StatusOr<Platform> platform = PlatformFromJson(ReadFile(PathOfUri(uri)).value_or(""));
  if (!platform.ok()) return {};
  const absl::StatusOr<Pool> pool = DiscoverPool(DeviceSettingsOf(*platform), CurrentEnvironment());
  if (!pool.ok() || pool->devices.empty()) return {};
  const int steps = StepsInFlight(*pool, platform->slots_per_device);
  return {Cat("--jobs=", steps), Cat("--local_test_jobs=", steps)};
}

std::vector<std::string> RunPlanner::LongestFirst() const {
  if (history_.RecallSeconds(KeyOfRun("longest")) < kSecondsWorthPlanning) return targets_;
  // A label from the last run may be gone, or be no longer among the targets.
  const BazelAnswer answer =
      AskBazel(bazel_test_, {"--noanalyze"}, targets_).value_or(BazelAnswer());
  std::map<std::string, double> seconds;
  std::vector<std::string> patterns;
  for (const std::string& label : AnnouncedTargets(answer)) {
    seconds[label] = history_.RecallSeconds(KeyOf(label));
    // In a file of patterns, # starts a comment.
    if (seconds[label] > 0 && !Contains(label, "#")) patterns.push_back(label);
  }
  std::ranges::stable_sort(patterns, std::greater(),
                           [&](const std::string& label) { return seconds[label]; });
  patterns.insert(patterns.end(), targets_.begin(), targets_.end());
  return patterns;
}

void RunPlanner::Remember(const EventLog& log) const {
  const History leases(OpenLeaseFolder(CurrentEnvironment()).value_or(UniqueFd()).get());
  double leased = kNoTime;
  double longest = kNoTime;
  for (const LoggedStep& step : log.steps) {
    // A run that was cut short says nothing of what it left out.
    if (step.status == StepStatus::kNotRun || step.status == StepStatus::kFailedToBuild) {
      leased += kSecondsWorthPlanning;
      continue;
    }
    // Unlike Bazel's figure, this one leaves out the wait.
    const double held = leases.RecallSeconds(step.label);
    const double seconds = held > 0 ? held : step.seconds();
    history_.RememberSeconds(KeyOf(step.label), seconds);
    leased += held;
    if (log.steps.size() > 1) longest = std::max(longest, seconds);
  }
  if (log.steps.empty()) return;
  history_.RememberSeconds(KeyOfRun("leased"), leased);
  history_.RememberSeconds(KeyOfRun("longest"), longest);
}

std::string RunPlanner::KeyOf(const std::string& subject) const {
  return Cat(workspace_, "\n", subject);
}

std::string RunPlanner::KeyOfRun(const std::string& figure) const {
  return KeyOf(Cat(figure, "\n", ChosenPlatformName(), "\n", absl::StrJoin(bazel_test_, "\n"), "\n",
                   absl::StrJoin(targets_, "\n")));
}

}  // namespace proctor
