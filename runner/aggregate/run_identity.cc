#include "runner/aggregate/run_identity.h"

#include <unistd.h>

#include <set>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "runner/aggregate/uncommitted_edits.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/junit/report_search.h"
#include "runner/process/capture.h"

namespace proctor {
namespace {

// Of GitHub, GitLab, Jenkins, Buildkite, CircleCI, Azure, Travis, TeamCity and CodeBuild.
constexpr const char* kCommitVariables[] = {
    "GITHUB_SHA",       "CI_COMMIT_SHA",    "GIT_COMMIT",
    "BUILDKITE_COMMIT", "CIRCLE_SHA1",      "BUILD_SOURCEVERSION",
    "TRAVIS_COMMIT",    "BUILD_VCS_NUMBER", "CODEBUILD_RESOLVED_SOURCE_VERSION"};
// The jobs of a GitHub matrix differ only in the last of GitHub's.
constexpr const char* kJobVariables[] = {
    "GITHUB_RUN_ID",  "GITHUB_RUN_ATTEMPT", "GITHUB_JOB",       "RUNNER_TRACKING_ID",
    "CI_PIPELINE_ID", "CI_JOB_ID",          "BUILD_TAG",        "BUILD_ID",
    "BUILD_NUMBER",   "BUILDKITE_JOB_ID",   "CIRCLE_BUILD_NUM", "BUILD_BUILDID",
    "SYSTEM_JOBID",   "SYSTEM_JOBATTEMPT",  "TRAVIS_JOB_ID",    "CODEBUILD_BUILD_ID"};

std::string AsRunDate(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

// Git comes first, since a job may check out another commit than the one that started it.
RunIdentity IdentifyCommit() {
  const absl::StatusOr<Captured> git = RunAndCapture(
      {{"git", "rev-parse", "--git-common-dir", "--show-toplevel", "HEAD"}}, kLongestWaitForGit);
  if (git.ok() && git->status.ok()) {
    const std::vector<std::string_view> lines = Split(Trim(git->out), '\n');
    return {{.commit = std::string(lines.back())},
            HexHash(RealPath(lines.front())),
            std::string(lines.size() == 3 ? lines[1] : "")};
  }
  const Environment environment = CurrentEnvironment();
  for (const char* name : kCommitVariables) {
    const std::string commit(Trim(ValueOf(environment, name)));
    if (!commit.empty()) return {{.commit = commit}};
  }
  return {};
}

}  // namespace

RunIdentity IdentifyThisRun(const fs::path& reports) {
  RunIdentity run = IdentifyCommit();
  if (!run.root.empty()) run.facts.edits = DigestOfUncommittedEdits(run.root, reports);
  const absl::Time now = absl::Now();
  run.facts.id = HexHash(Cat(absl::ToUnixNanos(now), " ", getpid()));
  run.facts.date = AsRunDate(now);
  const Environment environment = CurrentEnvironment();
  for (const char* name : kJobVariables) {
    const std::string value = ValueOf(environment, name);
    if (!value.empty()) Append(run.facts.job, run.facts.job.empty() ? "" : " ", name, "=", value);
  }
  return run;
}

RunFacts IdentifyMerge(std::span<const SuiteSummary> suites, std::vector<std::string>& warnings) {
  std::set<std::string> ids;
  std::set<std::string> commits;
  std::optional<absl::Time> latest;
  std::string contents;
  RunFacts merge;
  for (const SuiteSummary& suite : suites) {
    ids.insert(suite.run.id);
    if (!suite.run.commit.empty()) commits.insert(suite.run.commit);
    merge.date = std::max(merge.date, suite.run.date);
    latest = std::max(latest, suite.started);
    Append(contents, suite.run.id, suite.name, suite.totals.tests, " ", suite.totals.red(), " ",
           suite.seconds, " ", absl::ToUnixMicros(suite.started.value_or(absl::UnixEpoch())));
  }
  merge.id = ids.size() == 1 && !ids.contains("") ? *ids.begin() : HexHash(contents);
  if (merge.date.empty() && latest) merge.date = AsRunDate(*latest);
  if (commits.size() > 1) {
    warnings.push_back(Cat("the results are of several commits: ", absl::StrJoin(commits, ", ")));
  } else {
    merge.commit = commits.empty() ? IdentifyCommit().facts.commit : *commits.begin();
  }
  return merge;
}

}  // namespace proctor
