#include "runner/step/run_command.h"

#include <algorithm>
#include <map>

#include "runner/base/status.h"
#include "runner/junit/reader.h"
#include "runner/platform/pattern.h"
#include "runner/platform/slice.h"
#include "runner/step/filter.h"
#include "runner/step/inner_skips.h"
#include "runner/step/inspector.h"
#include "runner/step/sanitizer.h"
#include "runner/step/to_completion.h"

namespace proctor {
namespace {

// Finds the first line of a stream that matches `skip_pattern`.
class SkipWatch {
 public:
  explicit SkipWatch(const std::string& pattern)
      : regex_(Cat("(?m)(^.*?(?:", pattern, ").*)"), RE2::Quiet) {}

  const RE2& regex() const { return regex_; }
  const std::optional<std::string>& line() const { return line_; }

  void Read(std::string_view piece) {
    if (line_) return;
    unfinished_ += piece;
    const size_t whole =
        unfinished_.size() > (1 << 20) ? unfinished_.size() : unfinished_.rfind('\n') + 1;
    if (whole == 0) return;
    if (std::string line; RE2::PartialMatch({unfinished_.data(), whole}, regex_, &line)) {
      line_ = Trim(line.substr(0, 1000));
    }
    unfinished_.erase(0, whole);
  }

 private:
  RE2 regex_;
  std::string unfinished_;
  std::optional<std::string> line_;
};

using ReportTimes = std::map<std::string, fs::file_time_type>;

ReportTimes FindReports(const std::vector<std::string>& globs) {
  ReportTimes reports;
  std::error_code ignored;
  for (const std::string& glob : globs) {
    for (const std::string& path : fs::exists(glob, ignored) ? std::vector{glob} : Glob(glob)) {
      reports[path] = fs::last_write_time(path, ignored);
    }
  }
  return reports;
}

class CommandRun {
 public:
  CommandRun(const Step& step, Expectations& expectations, Invocation invocation,
             std::vector<std::string> globs, Supervisor& supervisor)
      : step_(step),
        expectations_(expectations),
        invocation_(std::move(invocation)),
        globs_(std::move(globs)),
        supervisor_(supervisor),
        inspector_(step) {
    must_report_ = !globs_.empty() || IsTool();
    own_report_ = invocation_.scratch / "report.xml";
    invocation_.environment[IsTool() ? "PROCTOR_TOOL_REPORT" : "XML_OUTPUT_FILE"] = own_report_;
    if (globs_.empty()) globs_ = {own_report_};
  }

  absl::StatusOr<std::vector<Case>> Once() {
    const StepSpec& spec = step_.spec;
    unlink(own_report_.c_str());
    const ReportTimes stale = FindReports(globs_);
    std::optional<SkipWatch> watch;
    if (!spec.skip_pattern.empty() && !watch.emplace(spec.skip_pattern).regex().ok()) {
      return Error("`skip_pattern` is a bad pattern: ", RE2(spec.skip_pattern, RE2::Quiet).error(),
                   "; use RE2's syntax");
    }
    const std::optional<SkipMatch> match = expectations_.Match({});
    if (!inner_skips_) {
      ASSIGN_OR_RETURN(inner_skips_,
                       InnerSkips::Create(step_, expectations_, supervisor_, invocation_));
    }
    ASSIGN_OR_RETURN(Completed completed, RunToCompletion(
                                              supervisor_, invocation_.ToLaunch(),
                                              expectations_.CaseTimeout(Expectations::Skips(match)),
                                              [&](std::string_view piece) {
                                                if (watch) watch->Read(piece);
                                              },
                                              inner_skips_->service()));
    supervisor_.KillProcesses();
    RETURN_IF_ERROR(inner_skips_->status());
    if (watch) watch->Read("\n");

    Case whole{.seconds = completed.seconds};
    (completed.ok ? whole.output : whole.detail.text) = std::move(completed.output);
    if (!completed.ok) {
      whole.detail.type = completed.stopped_as;
      whole.outcome = completed.exited ? Outcome::kFailed : Outcome::kError;
      whole.detail.message =
          Cat("the command ", completed.ending, Inspector::HintFrom(whole.detail.text));
    }
    inspector_.Examine(whole);
    ASSIGN_OR_RETURN(std::vector<Case> cases, ReadReports(stale));
    // Only an exit code may be explained by a skip or by a failure in a report.
    const bool is_plain_exit =
        completed.exited && !completed.tells_of_a_signal && whole.detail.type != kSanitizerFinding;
    if (watch && watch->line() && is_plain_exit) {
      whole.outcome = Outcome::kSkipped;
      whole.detail.type = kGate;
      whole.detail.message = *watch->line();
    } else if (!unreported_.empty() && must_report_ && completed.ok) {
      whole.outcome = Outcome::kError;
      whole.detail.type = kCollectionFailed;
      whole.detail.message = Cat("the command wrote no report with a case in it at ", unreported_,
                                 "; correct `junit`");
    } else if (has_reported_ && (!IsRed(whole.outcome) || (is_plain_exit && has_reported_red_))) {
      return cases;
    }
    if (must_report_ && !has_reported_ && whole.detail.type.empty() && IsRed(whole.outcome))
      whole.detail.type = kCollectionFailed;
    cases.push_back(expectations_.Verdict(
        {spec.label, "", spec.label, spec.label.substr(spec.label.rfind(':') + 1)}, match,
        std::move(whole)));
    return cases;
  }

  // Of the last try.
  void AddFactsTo(Suite& suite) const {
    StepFacts& facts = suite.step;
    suite.properties = properties_;
    facts.absent = absent_;
    facts.warnings.insert(facts.warnings.end(), warnings_.begin(), warnings_.end());
  }

 private:
  bool IsTool() const { return step_.spec.framework->is_internal; }

  absl::StatusOr<std::vector<Case>> ReadReports(const ReportTimes& stale) {
    std::vector<Case> cases = inner_skips_->TakeSkipped();
    std::vector<Case> reported;
    has_reported_ = !cases.empty() && must_report_;
    has_reported_red_ = false;
    properties_.clear();
    absent_.clear();
    warnings_.clear();
    const auto is_new = [&](const ReportTimes::value_type& report) {
      return !stale.contains(report.first) || stale.at(report.first) != report.second;
    };
    for (const auto& report : FindReports(globs_)) {
      if (!is_new(report)) continue;
      for (Suite& suite : ReadJunitFile(report.first)) {
        std::ranges::move(suite.step.warnings, std::back_inserter(warnings_));
        std::ranges::move(suite.properties, std::back_inserter(properties_));
        std::ranges::move(suite.cases, std::back_inserter(reported));
      }
    }
    std::vector<std::string_view> ids;
    for (Case& result : reported) {
      if (result.id.empty()) {
        result.id = IsTool() ? Cat(step_.spec.label, "::", result.name)
                             : Cat(result.classname, ".", result.name);
      }
      ids.push_back(result.id);
    }
    if (!ids.empty()) RETURN_IF_ERROR(expectations_.SetCollected(ids));
    for (Case& result : reported) RETURN_IF_ERROR(Take(std::move(result), cases));
    unreported_ = has_reported_ ? "" : globs_.front();
    for (const std::string& glob : globs_) {
      if (std::ranges::none_of(FindReports({glob}), is_new)) unreported_ = glob;
    }
    return cases;
  }

  absl::Status Take(Case reported, std::vector<Case>& cases) {
    has_reported_ = true;
    has_reported_red_ |= IsRed(reported.outcome);
    if (reported.detail.message == "collection failure") reported.detail.type = kCollectionFailed;
    const std::string& label = step_.spec.label;
    const CaseName name{reported.id, "", reported.classname, reported.name};
    const std::optional<SkipMatch> match = expectations_.Match(name);
    if (expectations_.Excludes(match) && !IsTool())
      return CannotEnforce(step_.platform, match->pattern->text, label);
    const bool is_of_the_step = name.id == label;
    if (IsTool() && !is_of_the_step && !FilterTouches(step_, name.id)) return absl::OkStatus();
    if (step_.spec.run_skipped == "only" && !is_of_the_step && !Expectations::Skips(match)) {
      absent_.push_back({AbsentCase::Why::kNotSkipped, name.id});
      return absl::OkStatus();
    }
    cases.push_back(expectations_.Excludes(match)
                        ? expectations_.Skipped(name, *match)
                        : expectations_.Verdict(name, match, std::move(reported)));
    return absl::OkStatus();
  }

  const Step& step_;
  Expectations& expectations_;
  Invocation invocation_;
  std::vector<std::string> globs_;
  Supervisor& supervisor_;
  Inspector inspector_;
  std::unique_ptr<InnerSkips> inner_skips_;
  Properties properties_;
  std::string own_report_;
  std::string unreported_;  // A glob that gave no new report.
  std::vector<AbsentCase> absent_;
  std::vector<std::string> warnings_;
  bool must_report_ = false;
  bool has_reported_ = false;
  bool has_reported_red_ = false;
};

// A failure stands unless the retry ran the same case to an end.
void CarryAttemptsOver(const std::string& label, std::vector<Case>& earlier,
                       std::vector<Case>& later) {
  std::map<std::string, size_t> by_id;
  for (size_t i = 0; i < later.size(); ++i) by_id[later[i].id] = i;
  for (Case& result : earlier) {
    const auto found = by_id.find(result.id);
    if (found == by_id.end()) {
      // The command's own failure is made good by a try that wrote its reports.
      if (result.id != label) later.push_back(std::move(result));
      continue;
    }
    Case& again = later[found->second];
    if (IsRed(result.outcome) && again.outcome == Outcome::kSkipped) {
      again = std::move(result);
      continue;
    }
    if (IsRed(result.outcome))
      result.earlier_attempts.push_back({result.outcome, result.detail, result.output});
    again.earlier_attempts = std::move(result.earlier_attempts);
  }
}

}  // namespace

absl::Status RunCommand(const Step& step, Expectations& expectations, Invocation invocation,
                        const std::vector<std::string>& report_globs, Supervisor& supervisor,
                        Suite& suite) {
  const bool is_one_case = !step.spec.framework->can_skip_a_case && report_globs.empty();
  if (is_one_case && !FilterTouches(step, step.spec.label)) return absl::OkStatus();
  CommandRun run(step, expectations, std::move(invocation), report_globs, supervisor);
  for (int tries = 0;; ++tries) {
    ASSIGN_OR_RETURN(std::vector<Case> cases, run.Once());
    CarryAttemptsOver(step.spec.label, suite.cases, cases);
    suite.cases = std::move(cases);
    const bool may_retry = std::ranges::any_of(suite.cases, [&](const Case& result) {
      return IsRed(result.outcome) && tries < expectations.Retries(expectations.Match({result.id}));
    });
    if (!may_retry || !supervisor.StopReason().empty()) break;
    supervisor.Say(Cat("[RETRY] ", step.spec.label));
  }
  run.AddFactsTo(suite);
  return absl::OkStatus();
}

}  // namespace proctor
