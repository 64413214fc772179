#include "runner/aggregate/run_reports.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "absl/strings/str_replace.h"
#include "runner/aggregate/baseline.h"
#include "runner/aggregate/carry_over.h"
#include "runner/aggregate/last_report.h"
#include "runner/base/status.h"
#include "runner/base/unique_fd.h"
#include "runner/junit/reader.h"
#include "runner/masking/mask_results.h"
#include "runner/process/secret_mask.h"

namespace proctor {
namespace {

// The key and the name under which the results of `proctor test` wait among calls.
constexpr char kTestCall[] = "proctor-test";

// A file system that has no locks still serves calls that come one after another.
UniqueFd LockFolder(const fs::path& logs) {
  UniqueFd lock(open((logs / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock) TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX));
  return lock;
}

std::string AsLogName(const std::string& label) {
  const std::string name = absl::StrReplaceAll(label, {{"//", ""}, {"/", "_"}, {":", "_"}});
  return name.find_first_not_of('.') == name.npos ? "step" : name;
}

}  // namespace

RunReports::RunReports(AggregateOptions options, Call call)
    : options_(std::move(options)), call_(std::move(call)), run_(IdentifyThisRun(options_.out)) {
  KnownSecrets().Apply(call_.label);
  run_.facts.call = call_.key;
  options_.run = run_.facts;
  if (options_.earlier && run_.root.empty()) {
    options_.warnings.emplace_back(
        "this is no Git repository, so edits since the results that are carried over cannot be "
        "seen");
  }
}

absl::StatusOr<RunReports> RunReports::Begin(AggregateOptions options, Call call) {
  RETURN_IF_ERROR(CheckAggregateOptions(options));
  // Now, since it may be this folder's last report.
  if (!options.baseline.empty()) options.baseline_suites = ReadWholeBaseline(options.baseline);
  RunReports reports(std::move(options), std::move(call));
  RETURN_IF_ERROR(reports.ReportNoResult(
      "the run has not finished: it is still going on, or it was killed; run it again"));
  return reports;
}

absl::StatusOr<ExitCode> RunReports::Finish(AggregateOptions results) {
  finished_ = true;
  return Write(std::move(results));
}

absl::StatusOr<ExitCode> RunReports::Conclude(absl::StatusOr<ExitCode> result) {
  if (!result.ok() && !finished_) ReportNoResult(MessageOf(result.status())).IgnoreError();
  return result;
}

absl::Status RunReports::ReportNoResult(const std::string& message) {
  Suite suite = BadReportSuite(call_.label.empty() ? "proctor-unfinished" : call_.label, message);
  suite.step.label = call_.label;
  suite.step.platform = call_.platform;
  suite.cases.front().name = kUnfinishedCaseName;
  // The earlier results stay beside it, for the next `--failed`.
  if (options_.earlier) {
    suite.name = kRerunSuiteName;
    suite.step.label.clear();
  }
  return Write({.out = options_.out,
                .formats = options_.formats,
                .split = options_.split,
                .extra_suites = {std::move(suite)},
                .earlier = options_.earlier,
                .run = options_.run,
                .is_provisional = true})
      .status();
}

absl::StatusOr<ExitCode> RunReports::Write(AggregateOptions results) {
  const fs::path logs = options_.out / "logs";
  RETURN_IF_ERROR(CreateFolder(logs));
  const UniqueFd lock = LockFolder(logs);
  OutputFolder out(options_.out);
  SavedCalls calls(logs);
  const bool is_a_call = !call_.key.empty();
  if (!is_a_call) calls.Drop(kTestCall);
  if (options_.earlier) {
    RETURN_IF_ERROR(KeepOtherCalls(calls));
  } else if (!options_.out_is_named) {
    calls.DropAll();
  } else if (is_a_call) {
    RETURN_IF_ERROR(KeepResultsOfTest(calls, out));
  }
  if (!options_.earlier && calls.AreOfAnotherRunThan(run_)) {
    std::cerr << "The results in " << options_.out.string()
              << " are of another commit or CI job, so it starts afresh.\n";
    calls.DropAll();
  }
  if (is_a_call) RETURN_IF_ERROR(SaveCall(calls, out, results));

  bool is_past_own = false;
  for (fs::path& file : calls.Files()) {
    if (is_a_call && file == calls.FileOf(log_name_)) {
      is_past_own = true;
    } else {
      (is_past_own ? results.calls_after : results.calls_before).push_back(std::move(file));
    }
  }
  // A cached step's log need not be copied again.
  results.keeps_logs =
      is_a_call ? calls.Has(kTestCall) : results.is_provisional || options_.earlier;
  if (results.is_provisional) {
    // Here, so that the last summary can tell of what was moved.
    RETURN_IF_ERROR(MakeRoomForReports(results, out));
    std::ranges::move(out.TakeWarnings(), std::back_inserter(options_.warnings));
  }
  return Aggregate(results);
}

// `proctor test` saves no copy of its results, which can be large, so they come from its JUnit.
absl::Status RunReports::KeepResultsOfTest(SavedCalls& calls, const OutputFolder& out) const {
  if (calls.Has(kTestCall)) return absl::OkStatus();
  std::vector<Suite> suites;
  for (const std::string& name : out.EarlierJunitFiles()) {
    ForEachJunitSuite(out.path() / name, [&](Suite&& suite) {
      if (!suite.run.id.empty() && suite.run.call.empty()) suites.push_back(std::move(suite));
    });
  }
  if (suites.empty()) return absl::OkStatus();
  // JUnit does not say which repository a commit is of. Within one CI job, that need not be ours.
  RunIdentity test{suites.front().run, suites.front().run.job.empty() ? run_.checkout : "unknown"};
  test.facts.call = kTestCall;
  return calls.Save(kTestCall, test, suites);
}

// A copy of the folder may have its JUnit and no saved calls.
absl::Status RunReports::KeepOtherCalls(SavedCalls& calls) const {
  std::map<std::string, std::vector<Suite>> unsaved;
  for (const Suite& suite : options_.earlier->others) {
    const std::string key = suite.run.call.empty() ? kTestCall : suite.run.call;
    if (!calls.Has(key)) unsaved[key].push_back(suite);
  }
  for (const auto& [key, suites] : unsaved) {
    RunIdentity run{suites.front().run, run_.checkout};
    run.facts.call = key;
    const std::string wanted = key == kTestCall ? key : AsLogName(suites.front().step.label);
    const std::string name = calls.NameFor(key, wanted, [](const std::string&) { return false; });
    RETURN_IF_ERROR(calls.Save(name, run, suites));
  }
  return absl::OkStatus();
}

absl::Status RunReports::SaveCall(SavedCalls& calls, OutputFolder& out, AggregateOptions& results) {
  if (log_name_.empty()) {
    log_name_ = calls.NameFor(call_.key, AsLogName(call_.label), [&](const std::string& name) {
      return name == kTestCall ||
             (calls.Has(kTestCall) && out.WroteEarlier(Cat("logs/", name, ".log")));
    });
    if (!calls.WasUsed(log_name_)) {
      RETURN_IF_ERROR(out.MakeRoomFor(Cat("logs/", log_name_, ".log")));
    }
  }
  for (Suite& suite : results.extra_suites) MaskSecretsIn(suite);
  if (const auto earlier = std::exchange(results.earlier, nullptr))
    results.extra_suites = CarryOver(*earlier, std::move(results.extra_suites), run_.facts);
  for (Suite& suite : results.extra_suites) suite.run = run_.facts;
  return calls.Save(log_name_, run_, results.extra_suites);
}

}  // namespace proctor
