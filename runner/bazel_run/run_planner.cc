#include "runner/bazel_run/run_planner.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <map>

#include "absl/strings/str_join.h"
#include "runner/base/hash.h"
#include "runner/base/status.h"
#include "runner/bazel_run/platform_labels.h"
#include "runner/device/describe_pool.h"
#include "runner/device/jit_cache.h"
#include "runner/device/lease_folder.h"
#include "runner/junit/report_search.h"
#include "runner/platform/load.h"
#include "runner/record/rows.h"
#include "runner/select/query.h"
#include "runner/select/workspace.h"
#include "runner/spec/test_timeouts.h"

namespace proctor {
namespace {

// Several times what asking Bazel costs.
constexpr double kSecondsWorthPlanning = 2;
// Stands for 0, which in the history means unknown.
constexpr double kNoTime = 1e-3;
// For a holder and four waiters that each take an hour. configs/BUILD.bazel knows the figure.
constexpr int kSecondsToWait = 5 * 3600;

UniqueFd OpenCacheFolder(const fs::path& scratch) {
  return UniqueFd(open(ChooseCacheFolder(scratch).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

std::string FlagsInRcFiles(const fs::path& workspace) {
  const std::string users = ValueOf(CurrentEnvironment(), "HOME") + "/.bazelrc";
  return absl::StrJoin(ReadRcFiles(workspace, {"/etc/bazel.bazelrc", ".bazelrc", users}).words,
                       " ");
}

// Of the names and contents.
std::string DigestOfFiles(std::span<const std::string> paths) {
  std::string digests;
  for (const std::string& path : paths) Append(digests, path, HexHash(ReadFile(path).value_or("")));
  return HexHash(digests);
}

}  // namespace

void AddWritableFolders(const Environment& caller, std::vector<std::string>& flags) {
  std::vector<std::string> folders = {ChooseCacheFolder({})};
  if (const std::string cache = ValueOf(caller, "PROCTOR_CACHE"); cache.starts_with('/')) {
    folders = {cache};
    flags.push_back("--test_env=PROCTOR_CACHE");
  }
  folders.push_back(LeaseFolderPath(caller));
  folders.push_back(ValueOf(caller, "PROCTOR_RECORDS"));
  for (const std::string& folder : folders) {
    if (!folder.starts_with('/') || folder.starts_with("/dev/shm/") || !CreateFolder(folder).ok())
      continue;
    if (folder.starts_with("/tmp/")) flags.push_back(Cat("--sandbox_add_mount_pair=", folder));
    flags.push_back(Cat("--sandbox_writable_path=", folder));
  }
}

RunPlanner::RunPlanner(std::vector<std::string> bazel_test, std::vector<std::string> targets,
                       const fs::path& scratch)
    : bazel_test_(std::move(bazel_test)),
      targets_(std::move(targets)),
      workspace_(FindWorkspaceRoot().value_or(RealPath("."))),
      run_(absl::StrJoin({RealPath("."), ChosenPlatformName(), absl::StrJoin(bazel_test_, "\n"),
                          absl::StrJoin(targets_, "\n"), FlagsInRcFiles(workspace_)},
                         "\n")),
      history_(OpenCacheFolder(scratch).get()),
      check_file_(ChooseCacheFolder(scratch) / "platform-checks-1" / HexHash(run_)) {}

absl::Status RunPlanner::Prepare(Launch& bazel_test) {
  const double leased = history_.RecallSeconds(KeyOfRun("leased"));
  const bool leases_little = leased > 0 && leased < kSecondsWorthPlanning;
  const std::vector<Row> rows = ParseRows(ReadFile(check_file_).value_or(""), 3);
  if (leases_little && !rows.empty()) {
    check_ = {{}, rows[0][0], rows[0][1]};
    for (const Row& row : std::span(rows).subspan(1)) check_->sources.push_back(row[0]);
    if (DigestOfFiles(check_->sources) == rows[0][2]) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::optional<Settings> settings, AskAndCheck());
  if (!settings) return absl::OkStatus();
  const auto option = [&](const char* name) {
    return settings->answer.LastOption(name).value_or("");
  };
  const std::string test_timeout = option("test_timeout");
  if (!test_timeout.empty()) bazel_test.environment[kTestTimeoutVariable] = test_timeout;
  if (!option("remote_executor").empty()) return absl::OkStatus();

  const Platform& platform = settings->platform;
  Pool pool;
  if (!leases_little)
    pool = DiscoverPool(DeviceSettingsOf(platform), CurrentEnvironment()).value_or(Pool());
  if (!pool.devices.empty() && option("jobs|local_test_jobs").empty()) {
    const int steps = StepsInFlight(pool, platform.slots_per_device);
    bazel_test.words.insert(bazel_test.words.end(),
                            {Cat("--jobs=", steps), Cat("--local_test_jobs=", steps)});
  }
  if (!pool.devices.empty() || !test_timeout.empty()) AddTimeToWait(test_timeout, bazel_test);
  return absl::OkStatus();
}

absl::Status RunPlanner::Confirm(const EventLog& log) {
  if (!check_) return absl::OkStatus();
  std::string labels;
  for (const LoggedStep& step : log.steps) Append(labels, step.label, "\n");
  const auto outcome = [&] { return DigestOfFiles({&check_->compiled, 1}) + HexHash(labels); };
  if (!check_->outcome.empty()) {
    const bool is_as_before =
        std::ranges::all_of(log.steps, &LoggedStep::cached) && check_->outcome == outcome();
    if (is_as_before || check_->compiled.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(AskAndCheck().status());
    if (!check_) return absl::OkStatus();
  }
  std::string text;
  AppendRow(text, {check_->compiled, outcome(), DigestOfFiles(check_->sources)});
  for (const std::string& path : check_->sources) AppendRow(text, {path});
  WriteFile(check_file_, text).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<std::optional<RunPlanner::Settings>> RunPlanner::AskAndCheck() {
  check_.reset();
  unlink(check_file_.c_str());
  // Only Bazel knows what the flags and the .bazelrc files come to.
  const std::string selected[] = {"@rules_proctor//configs:selected"};
  BazelAnswer answer =
      AskBazel(bazel_test_,
               {"--nobuild_tests_only", "--build_tag_filters=", "--output_groups=+sources"},
               selected)
          .value_or(BazelAnswer());
  Check check;
  for (const std::string& uri : answer.output_uris)
    (uri.ends_with("/selected.json") ? check.compiled : check.sources.emplace_back()) =
        PathOfUri(uri);
  absl::StatusOr<Platform> platform = PlatformFromJson(ReadFile(check.compiled).value_or(""));
  if (!platform.ok()) return std::nullopt;
  const bool adopts_tests = Contains(answer.LastOption("run_under").value_or(""), "//rules:adopt");
  RETURN_IF_ERROR(CheckPlatformLabels(*platform, targets_, bazel_test_, adopts_tests));
  // A timeout goes into the flags of each run, so it is asked for each time.
  if (!answer.LastOption("test_timeout")) check_ = platform->name.empty() ? Check() : check;
  return Settings{std::move(answer), *std::move(platform)};
}

// Steps keep their own timeouts, but for any other `eternal` test Bazel's is the only one.
void RunPlanner::AddTimeToWait(const std::string& test_timeout, Launch& bazel_test) const {
  std::optional<TestTimeouts> timeouts =
      ParseTestTimeouts(test_timeout.empty() ? "-1" : test_timeout);
  const absl::StatusOr<std::string> tests = TestsExpression(targets_);
  if (!timeouts || !tests.ok() || timeouts->back() > INT_MAX - kSecondsToWait) return;
  const auto others = Query(Cat("let eternal = attr(timeout, eternal, ", *tests,
                                ") in $eternal - kind('^proctor_', $eternal)"),
                            {bazel_test_});
  if (others.ok() && !others->empty()) return;
  timeouts->back() += kSecondsToWait;
  bazel_test.words.push_back(Cat("--test_timeout=", absl::StrJoin(*timeouts, ",")));
}

std::vector<std::string> RunPlanner::LongestFirst() const {
  if (history_.RecallSeconds(KeyOfRun("longest")) < kSecondsWorthPlanning) return targets_;
  // A label from the last run may be gone, or be no longer among the targets.
  const BazelAnswer answer =
      AskBazel(bazel_test_, {"--noanalyze"}, targets_).value_or(BazelAnswer());
  std::map<std::string, double> seconds;
  std::vector<std::string> patterns;
  for (const std::string& label : answer.targets) {
    seconds[label] = history_.RecallSeconds(HistoryKey(workspace_, label));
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
    const double held = leases.RecallSeconds(HistoryKey(workspace_, step.label));
    const double seconds = held > 0 ? held : step.seconds();
    history_.RememberSeconds(HistoryKey(workspace_, step.label), seconds);
    leased += held;
    if (log.steps.size() > 1) longest = std::max(longest, seconds);
  }
  if (log.steps.empty()) return;
  history_.RememberSeconds(KeyOfRun("leased"), leased);
  history_.RememberSeconds(KeyOfRun("longest"), longest);
}

std::string RunPlanner::KeyOfRun(const std::string& figure) const {
  return Cat(figure, "\n", run_);
}

}  // namespace proctor
