#include "runner/aggregate/aggregate.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "runner/aggregate/baseline.h"
#include "runner/aggregate/file_kinds.h"
#include "runner/aggregate/formats.h"
#include "runner/aggregate/github.h"
#include "runner/aggregate/history_sink.h"
#include "runner/aggregate/inputs.h"
#include "runner/aggregate/merge.h"
#include "runner/aggregate/saved_calls.h"
#include "runner/aggregate/step_logs.h"
#include "runner/base/status.h"
#include "runner/junit/characters.h"
#include "runner/junit/reader.h"
#include "runner/junit/report_search.h"
#include "runner/process/environment.h"
#include "runner/process/secret_mask.h"
#include "runner/report/terminal.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

void ReadReportFile(const ReportFile& report, const std::string& default_platform,
                    const SuiteReceiver& receive) {
  // A step of ours answers for its own emptiness.
  bool explained = false;
  const auto give = [&](Suite&& suite) {
    explained |= !suite.cases.empty() || !suite.step.label.empty();
    if (!report.platform.empty()) suite.step.platform = report.platform;
    if (suite.step.platform.empty()) suite.step.platform = default_platform;
    receive(std::move(suite), {});
  };
  ForEachJunitSuite(report.path, give);
  if (explained || IsOurJunitFile(report.path)) return;
  if (!IsEmptyPytestReport(report.path))
    return give({.name = report.path, .step = {.warnings = {"the file holds no case"}}});
  give(BadReportSuite(report.path, Cat(report.path, ": pytest ran no case; it was interrupted, ",
                                       "was given a wrong path, or collected nothing")));
}

class Aggregation {
 public:
  Aggregation(const AggregateOptions& options, std::set<std::string> formats)
      : options_(options), formats_(std::move(formats)), out_(options.out) {}

  absl::StatusOr<ExitCode> Run() {
    AddCalls(options_.calls_before);
    RETURN_IF_ERROR(FindSources());
    AddCalls(options_.calls_after);
    if (options_.has_other_calls()) AddFormatsInFolder();
    RETURN_IF_ERROR(CreateFolder(out_.path() / "logs"));
    // Before anything is written, since the baseline may be the last run's output. A bad one must
    // not cost this run its reports.
    const absl::Status baseline = options_.baseline.empty() ? absl::OkStatus() : ReadBaseline();
    ASSIGN_OR_RETURN(auto summaries, WriteReports(!options_.baseline.empty() && baseline.ok()));
    RETURN_IF_ERROR(RemoveStaleFiles());
    if (summaries.own) summaries.own->changes = summaries.all.changes;
    const RunSummary& own = summaries.own ? *summaries.own : summaries.all;
    if (!options_.is_provisional) Print(own, summaries.all);
    RETURN_IF_ERROR(no_input_);
    RETURN_IF_ERROR(baseline);
    RETURN_IF_ERROR(history_status_);
    return own.green() ? ExitCode::kOk : ExitCode::kFailed;
  }

 private:
  void AddCalls(std::span<const fs::path> files) {
    for (const fs::path& file : files) {
      const auto read = [&file](const SuiteReceiver& receive) {
        for (Suite& suite : ReadSavedCall(file)) receive(std::move(suite), {});
      };
      sources_.push_back({.read = read, .is_another_call = true});
    }
  }

  // What another call asked for stays up to date.
  void AddFormatsInFolder() {
    if (!out_.EarlierJunitFiles().empty()) formats_.insert("junit");
    for (const Format& format : AllFormats()) {
      if (out_.WroteEarlier(format.file)) formats_.insert(format.name);
    }
  }

  void AddSuite(Suite suite) {
    if (suite.step.platform.empty()) suite.step.platform = options_.platform;
    sources_.push_back({.read = [suite = std::move(suite)](const SuiteReceiver& receive) mutable {
      receive(std::move(suite), {});
    }});
  }

  const std::string& DefaultPlatformOf(const ReportFile& report) const {
    return report.earlier_platform.empty() ? options_.platform : report.earlier_platform;
  }

  void AddFile(const ReportFile& report) {
    if (!report.output_name.empty()) out_.MarkAsInput(report.output_name);
    reads_own_output_ |= out_.WroteEarlier(report.output_name);
    sources_.push_back({report.path, [&](const SuiteReceiver& receive) {
                          ReadReportFile(report, DefaultPlatformOf(report), receive);
                        }});
  }

  void AddEventLogs(std::span<const fs::path> paths) {
    std::vector<EventLog> logs = options_.read_logs;
    for (const fs::path& path : paths) logs.push_back(ReadEventLog(path));
    log_ = MergeEventLogs(std::move(logs));
    const bool after_failure = std::ranges::any_of(log_.steps, IsFailure, &LoggedStep::status);
    const StepDefaults defaults{
        options_.platform,
        options_.fail_fast && after_failure ? Outcome::kCancelled : Outcome::kNotRun,
        options_.describe_repeat};
    for (const LoggedStep& step : log_.steps) {
      sources_.push_back({.read = [&step, defaults](const SuiteReceiver& receive) {
        ReadStepResults(step, defaults, receive);
      }});
    }
    for (const LoggedProblem& problem : log_.problems) AddSuite(SuiteOfProblem(problem));
  }

  bool WritesJunitXml() const { return formats_.contains("junit") && !options_.split; }

  // Our junit.xml is written over only where that is plainly meant: the user named it, or there is
  // nothing else. Else it may be another run's results as well as a copy of the other inputs.
  absl::Status CheckThatItIsSafe(const ReportFile& report) const {
    const bool is_replaced = report.output_name == "junit.xml" && WritesJunitXml();
    std::error_code ignored;
    if (is_replaced && fs::exists(report.path, ignored) && !IsOurJunitFile(report.path)) {
      return Error(report.path, " is an input and would be overwritten; choose another --out");
    }
    if (report.is_named || (inputs_.named_out && inputs_.reports.size() == 1)) {
      return absl::OkStatus();
    }
    // A folder that only contains the output folder must not pass on the strength of a past run.
    if (!is_replaced && (inputs_.named_out || !out_.WroteEarlier(report.output_name))) {
      return absl::OkStatus();
    }
    return Error(report.path, " holds results of another run, which would be lost or counted ",
                 "again; choose another --out to merge them too, or delete it");
  }

  void NoteAMergeInPlace(RunSummary& summary) {
    const auto is_in_out = [](const ReportFile& report) { return !report.output_name.empty(); };
    if (!inputs_.searched_out && std::ranges::none_of(inputs_.reports, is_in_out)) return;
    if (WritesJunitXml() && out_.IsInput("junit.xml")) return;
    const fs::path real_out = RealPath(out_.path());
    std::vector<OutputFolder::Source> sources;
    // No search finds these, so a merge that holds their results or errors is never left out.
    for (const fs::path& log : event_logs_) sources.push_back({log});
    for (const auto& [folder, why] : inputs_.empty_folders) sources.push_back({folder});
    for (const ReportFile& report : inputs_.reports) {
      sources.push_back({fs::path(report.real_path).lexically_relative(real_out),
                         report.platform.empty() ? DefaultPlatformOf(report) : report.platform});
    }
    out_.MarkAsMergedInPlace(std::move(sources));
    if (!reads_own_output_) return;
    summary.warnings.push_back(
        "the output folder now has each case twice, in the inputs and in their merge; give a "
        "dashboard one of them, or leave junit out of --formats");
  }

  absl::Status FindSources() {
    ASSIGN_OR_RETURN(inputs_, FindInputs(options_.inputs, &out_));
    event_logs_ = options_.event_logs;
    event_logs_.insert(event_logs_.end(), inputs_.event_logs.begin(), inputs_.event_logs.end());
    if (event_logs_.empty() && inputs_.reports.empty() && options_.extra_suites.empty() &&
        options_.read_logs.empty() && options_.left_out.empty() && !options_.part &&
        !options_.earlier) {
      if (inputs_.empty_folders.empty()) {
        return Error("there is no input; name JUnit files, folders of them, or --bep FILE");
      }
      const auto& [folder, why] = inputs_.empty_folders.front();
      no_input_ = Error("there is no input: ", folder, " ", why);
      // Else the error takes the place of an earlier report, which must not pass for this one.
      if (inputs_.searched_out || !out_.HasEarlierFiles()) return no_input_;
    }
    AddEventLogs(event_logs_);
    for (const ReportFile& report : inputs_.reports) {
      RETURN_IF_ERROR(CheckThatItIsSafe(report));
      AddFile(report);
    }
    for (const auto& [folder, why] : inputs_.empty_folders) {
      AddSuite(BadReportSuite(folder, Cat(folder, ": the folder ", why)));
    }
    for (const Suite& suite : options_.extra_suites) AddSuite(suite);
    return absl::OkStatus();
  }

  absl::Status ReadBaseline() {
    const auto add = [&](Suite& suite) {
      if (suite.step.platform.empty()) suite.step.platform = options_.platform;
      table_.AddBaseline(suite);
    };
    if (!options_.baseline_suites) return ForEachBaselineSuite(options_.baseline, add);
    RETURN_IF_ERROR(options_.baseline_suites->status());
    for (Suite suite : **options_.baseline_suites) add(suite);
    return absl::OkStatus();
  }

  absl::StatusOr<MergeSummaries> WriteReports(bool has_baseline) {
    ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create(out_.path()));
    std::vector<std::unique_ptr<Sink>> sinks;
    for (const Format& format : AllFormats()) {
      if (!formats_.contains(format.name)) continue;
      sinks.push_back(format.make_sink({out_, format.file, scratch.path(), options_.split}));
    }
    HistorySink* history = nullptr;
    if (!options_.history.empty() && no_input_.ok()) {
      auto sink = std::make_unique<HistorySink>();
      history = sink.get();
      sinks.push_back(std::move(sink));
    }
    ASSIGN_OR_RETURN(auto summaries, MergeSources(sources_, options_, sinks, table_, progress_));
    RunSummary& summary = summaries.all;
    std::ranges::move(inputs_.warnings, std::back_inserter(summary.warnings));
    for (const auto& sink : sinks) RETURN_IF_ERROR(sink->EndOfSuites(summary.warnings));
    if (formats_.contains("junit")) NoteAMergeInPlace(summary);
    for (const LoggedStep& step : log_.steps) {
      progress_.Update([&] { return Cat("Collecting the logs of ", FirstLine(step.label, 50)); });
      std::ranges::move(CollectLogs(step, out_), std::back_inserter(summary.warnings));
    }
    table_.Finish();
    if (has_baseline) {
      std::vector<std::string> not_here = options_.in_other_parts;
      not_here.insert(not_here.end(), summary.left_out.begin(), summary.left_out.end());
      summary.changes = table_.CompareWithBaseline(not_here, summary.warnings);
    }
    if (history != nullptr) {
      progress_.Announce("Adding the run to the history");
      // Like a bad baseline, a bad history must not cost this run its reports.
      history_status_ = history->Record(options_, formats_.contains("html"), summaries);
    }
    std::ranges::move(out_.TakeWarnings(), std::back_inserter(summary.warnings));
    for (std::string& warning : summary.warnings) KnownSecrets().Apply(warning);
    progress_.Announce("Writing the summaries");
    for (const auto& sink : sinks) RETURN_IF_ERROR(sink->Finish(summary, table_));
    return summaries;
  }

  absl::Status RemoveStaleFiles() {
    if (options_.is_provisional) {
      for (const Format& format : AllFormats()) out_.RemoveOurUnwritten(format.file);
    }
    // Reports made from the folder's own files are of the same run, so the rest is not stale.
    return out_.Finish([&](const std::string& name) {
      const bool replaced = formats_.contains("junit") && out_.IsEarlierMerge(name);
      return (options_.keeps_logs && name.starts_with("logs/")) || (reads_own_output_ && !replaced);
    });
  }

  void Print(const RunSummary& own, const RunSummary& of_folder) {
    progress_.Clear();
    TellGitHub(own, formats_.contains("markdown"));
    const Environment environment = CurrentEnvironment();
    const bool colour = isatty(STDOUT_FILENO) == 1 && ValueOf(environment, "NO_COLOR").empty() &&
                        ValueOf(environment, "TERM") != "dumb";
    std::cout << RenderTerminal(
        own, {KnownSecrets().Masked(out_.path()), colour, options_.echo_platform_skips});
    if (options_.has_other_calls()) {
      std::cout << "With the other calls there, they hold " << TotalsInWords(of_folder.totals)
                << "\n";
    }
    std::cout << std::flush;
  }

  const AggregateOptions& options_;
  std::set<std::string> formats_;
  OutputFolder out_;
  Progress progress_;
  Inputs inputs_;
  absl::Status no_input_;
  absl::Status history_status_;
  std::vector<fs::path> event_logs_;
  EventLog log_;
  std::vector<SuiteSource> sources_;
  bool reads_own_output_ = false;
  CaseTable table_;
};

}  // namespace

absl::Status CheckAggregateOptions(const AggregateOptions& options) {
  if (std::error_code ignored;
      !options.baseline.empty() && !fs::exists(options.baseline, ignored)) {
    return Error("the baseline ", options.baseline.string(), " does not exist");
  }
  return ParseFormats(options.formats).status();
}

absl::Status MakeRoomForReports(const AggregateOptions& options, OutputFolder& out) {
  ASSIGN_OR_RETURN(auto formats, ParseFormats(options.formats));
  if (options.split) formats.erase("junit");
  for (const Format& format : AllFormats()) {
    if (formats.contains(format.name)) RETURN_IF_ERROR(out.MakeRoomFor(format.file));
  }
  return absl::OkStatus();
}

absl::StatusOr<ExitCode> Aggregate(const AggregateOptions& options) {
  ASSIGN_OR_RETURN(auto formats, ParseFormats(options.formats));
  return Aggregation(options, std::move(formats)).Run();
}

}  // namespace proctor
