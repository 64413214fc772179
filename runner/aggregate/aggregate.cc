#include "runner/aggregate/aggregate.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <set>

#include "runner/aggregate/github.h"
#include "runner/aggregate/inputs.h"
#include "runner/aggregate/merge.h"
#include "runner/aggregate/step_logs.h"
#include "runner/base/status.h"
#include "runner/junit/characters.h"
#include "runner/junit/reader.h"
#include "runner/report/html.h"
#include "runner/report/markdown.h"
#include "runner/report/summary_json.h"
#include "runner/report/terminal.h"

namespace proctor {
namespace {

using Formats = std::set<std::string>;

absl::StatusOr<Formats> ParseFormats(const std::vector<std::string>& lists) {
  const std::vector<std::string> known = {"junit", "html", "markdown", "json"};
  Formats formats;
  for (const std::string& list : lists) {
    for (const std::string_view word : Split(list, ',')) {
      const std::string name = Lower(Trim(word));
      if (std::ranges::count(known, name) == 0) {
        return Error("unknown format \"", name, "\" (there are junit, html, markdown and json)",
                     DidYouMean(name, known));
      }
      formats.insert(name);
    }
  }
  return formats.empty() ? Formats(known.begin(), known.end()) : formats;
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path ChooseOut(const fs::path& given) {
  if (!given.empty()) return given;
  return Variable("XML_LOG_DIR").empty() ? "proctor-out" : Variable("XML_LOG_DIR");
}

void ReadReportFile(const ReportFile& report, const std::string& default_platform,
                    const SuiteSink& sink) {
  // A step of ours answers for its own emptiness.
  bool explained = false;
  const auto give = [&](Suite&& suite) {
    explained |= !suite.cases.empty() || !suite.step.label.empty();
    if (!report.platform.empty()) suite.step.platform = report.platform;
    if (suite.step.platform.empty()) suite.step.platform = default_platform;
    sink(std::move(suite), {});
  };
  ForEachJunitSuite(report.path, give);
  if (!explained && !IsOurJunitFile(report.path)) {
    give({.name = report.path, .step = {.warnings = {"the file holds no case"}}});
  }
}

class Aggregation {
 public:
  Aggregation(const AggregateOptions& options, Formats formats)
      : options_(options), formats_(std::move(formats)), out_(ChooseOut(options.out)) {}

  absl::StatusOr<ExitCode> Run() {
    RETURN_IF_ERROR(FindSources());
    RETURN_IF_ERROR(CreateFolder(out_.path() / "logs"));
    if (formats_.contains("html") || !options_.baseline.empty()) table_.emplace();
    // Before anything is written, since the baseline may be the last run's output. A bad one must
    // not cost this run its reports.
    const absl::Status baseline = options_.baseline.empty() ? absl::OkStatus() : ReadBaseline();
    ASSIGN_OR_RETURN(Digest digest, Merge());
    if (table_) table_->Finish();
    if (!options_.baseline.empty() && baseline.ok()) {
      digest.changes = table_->CompareWithBaseline(options_.left_out);
    }
    RETURN_IF_ERROR(Publish(digest));
    RETURN_IF_ERROR(baseline);
    return digest.green() ? ExitCode::kOk : ExitCode::kFailed;
  }

 private:
  void AddSuite(Suite suite) {
    if (suite.step.platform.empty()) suite.step.platform = options_.platform;
    sources_.push_back({.read = [suite = std::move(suite)](const SuiteSink& sink) mutable {
      sink(std::move(suite), {});
    }});
  }

  absl::Status AddFile(const ReportFile& report) {
    if (report.output_name == "junit.xml" && formats_.contains("junit") && !options_.split &&
        fs::exists(report.path) && !IsOurJunitFile(report.path)) {
      return Error(report.path.string(),
                   " is an input and would be overwritten; choose another --out");
    }
    reads_own_output_ |= out_.WroteEarlier(report.output_name);
    sources_.push_back({report.path, [&](const SuiteSink& sink) {
                          ReadReportFile(report, options_.platform, sink);
                        }});
    return absl::OkStatus();
  }

  void AddEventLogs(std::span<const fs::path> paths) {
    log_ = ReadEventLogs(paths);
    const bool after_failure = std::ranges::any_of(log_.steps, IsFailure, &LoggedStep::status);
    const StepDefaults defaults{options_.platform, options_.fail_fast && after_failure
                                                       ? Outcome::kCancelled
                                                       : Outcome::kNotRun};
    for (const LoggedStep& step : log_.steps) {
      sources_.push_back({.read = [&step, defaults](const SuiteSink& sink) {
        ReadStepResults(step, defaults, sink);
      }});
    }
    for (const LoggedProblem& problem : log_.problems) AddSuite(SuiteOfProblem(problem));
  }

  // What `proctor test` left beside another tool's files is a result, not a stale copy of them.
  absl::Status RefuseToLoseResults() const {
    if (out_.merged_in_place()) return absl::OkStatus();
    for (const std::string& name : inputs_.ignored_outputs) {
      if (std::ranges::count(inputs_.reports, name, &ReportFile::output_name) > 0) continue;
      return Error((out_.path() / name).string(),
                   " holds results of another run, which would be lost; choose another --out to "
                   "merge them too, or delete it");
    }
    return absl::OkStatus();
  }

  bool ReplacedAnInput() const {
    return reads_own_output_ || std::ranges::any_of(inputs_.reports, [&](const ReportFile& report) {
             return out_.WroteNow(report.output_name);
           });
  }

  absl::Status FindSources() {
    ASSIGN_OR_RETURN(inputs_, FindInputs(options_.inputs, out_));
    std::vector<fs::path> logs = options_.event_logs;
    logs.insert(logs.end(), inputs_.event_logs.begin(), inputs_.event_logs.end());
    if (logs.empty() && inputs_.reports.empty() && options_.extra_suites.empty() &&
        options_.left_out.empty()) {
      if (inputs_.empty_folders.empty()) {
        return Error("there is no input; name JUnit files, folders of them, or --bep FILE");
      }
      return Error("there is no input: ", inputs_.empty_folders[0].string(), " has no .xml file");
    }
    RETURN_IF_ERROR(RefuseToLoseResults());
    AddEventLogs(logs);
    for (const ReportFile& report : inputs_.reports) RETURN_IF_ERROR(AddFile(report));
    for (const fs::path& folder : inputs_.empty_folders) {
      AddSuite(
          BadReportSuite(folder.native(), Cat(folder.string(), ": the folder has no .xml file")));
    }
    for (const Suite& suite : options_.extra_suites) AddSuite(suite);
    return absl::OkStatus();
  }

  absl::Status ReadBaseline() {
    ASSIGN_OR_RETURN(const Inputs found, FindInputs({&options_.baseline, 1}, out_));
    absl::Status status;
    if (found.reports.empty()) {
      status =
          Error("the baseline ", options_.baseline.string(), " is no JUnit file or folder of them");
    }
    for (const ReportFile& report : found.reports) {
      ForEachJunitSuite(report.path, [&](Suite&& suite) {
        if (suite.name == report.path && !suite.cases.empty() &&
            suite.cases[0].detail.type == kBadReportType) {
          status.Update(Error("cannot use the baseline: ", suite.cases[0].detail.message));
        }
        if (suite.step.platform.empty()) suite.step.platform = options_.platform;
        if (status.ok()) table_->AddBaseline(suite);
      });
    }
    return status;
  }

  absl::StatusOr<Digest> Merge() {
    ASSIGN_OR_RETURN(const TempFolder scratch, TempFolder::Create(out_.path()));
    std::optional<JunitOutput> junit;
    if (formats_.contains("junit")) junit.emplace(scratch.path(), options_.split);
    // Only the JSON lists every failure.
    DigestBuilder builder(formats_.contains("json") ? SIZE_MAX : kTerminalFailures);
    RETURN_IF_ERROR(MergeSources(
        sources_, {&builder, junit ? &*junit : nullptr, table_ ? &*table_ : nullptr}, progress_));
    Digest digest = std::move(builder).Finish();
    digest.left_out = options_.left_out;
    if (junit) {
      RETURN_IF_ERROR(junit->Finish(out_, digest.warnings));
      out_.set_merged_in_place(inputs_.searched_out && !ReplacedAnInput());
    }
    for (const LoggedStep& step : log_.steps) {
      progress_.Update([&] { return Cat("Collecting the logs of ", FirstLine(step.label, 50)); });
      std::ranges::move(CollectLogs(step, out_), std::back_inserter(digest.warnings));
    }
    return digest;
  }

  absl::Status Publish(const Digest& digest) {
    progress_.Announce("Writing the summaries");
    const std::string markdown = formats_.contains("markdown") ? RenderMarkdown(digest) : "";
    if (!markdown.empty()) RETURN_IF_ERROR(out_.Write("summary.md", markdown));
    if (formats_.contains("json")) RETURN_IF_ERROR(out_.Write("summary.json", RenderJson(digest)));
    if (formats_.contains("html")) {
      RETURN_IF_ERROR(out_.Write("report.html", RenderHtml(digest, *table_)));
    }
    // Reports made from the folder's own files are of the same run, whose logs are not stale.
    RETURN_IF_ERROR(out_.Finish([&](const std::string& name) {
      const bool replaced = formats_.contains("junit") && !name.starts_with("logs/");
      return options_.keep_earlier_files || (reads_own_output_ && !replaced);
    }));
    progress_.Clear();
    TellGitHub(digest, markdown);
    const bool colour =
        isatty(STDOUT_FILENO) == 1 && Variable("NO_COLOR").empty() && Variable("TERM") != "dumb";
    std::cout << RenderTerminal(digest, {out_.path(), colour, options_.echo_platform_skips})
              << std::flush;
    return absl::OkStatus();
  }

  const AggregateOptions& options_;
  const Formats formats_;
  OutputFolder out_;
  Progress progress_;
  Inputs inputs_;
  EventLog log_;
  std::vector<SuiteSource> sources_;
  bool reads_own_output_ = false;
  std::optional<CaseTable> table_;
};

}  // namespace

absl::Status CheckAggregateOptions(const AggregateOptions& options) {
  if (std::error_code ignored;
      !options.baseline.empty() && !fs::exists(options.baseline, ignored)) {
    return Error("the baseline ", options.baseline.string(), " does not exist");
  }
  return ParseFormats(options.formats).status();
}

absl::StatusOr<ExitCode> Aggregate(const AggregateOptions& options) {
  ASSIGN_OR_RETURN(Formats formats, ParseFormats(options.formats));
  return Aggregation(options, std::move(formats)).Run();
}

}  // namespace proctor
