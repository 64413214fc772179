#include "runner/why/why.h"

#include <iostream>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "runner/aggregate/last_report.h"
#include "runner/aggregate/rerun_plan.h"
#include "runner/aggregate/run_identity.h"
#include "runner/base/status.h"
#include "runner/junit/characters.h"
#include "runner/process/secret_mask.h"
#include "runner/report/wording.h"
#include "runner/why/case_launcher.h"
#include "runner/why/diagnosis.h"
#include "runner/why/explanation.h"

namespace proctor {
namespace {

std::vector<std::string> IdsAt(const Predecessors& positions, const ReportedCase& reported) {
  std::vector<std::string> ids;
  for (const size_t at : positions) ids.push_back(reported.predecessors[at]);
  return ids;
}

std::string ReportedHeadline(const Case& result) {
  if (IsFailedTry(result.outcome)) return HeadlineOf(result.detail);
  return result.earlier_attempts.empty() ? "" : HeadlineOf(result.earlier_attempts.front().detail);
}

std::vector<std::string> NotesOn(const Explanation& explanation, const ReportedCase& reported,
                                 const RunFacts& now, const std::set<std::string>& not_found) {
  std::vector<std::string> notes;
  if (!not_found.empty()) {
    notes.push_back(
        Cat(Count(not_found.size(), "case"), " that ran before it could not be tried, as ",
            "the step has no such id now, such as ", PrintableName(*not_found.begin()), "."));
  }
  const RunFacts& then = reported.suite.run;
  if (!then.commit.empty() && !now.commit.empty() &&
      (then.commit != now.commit || then.edits != now.edits))
    notes.push_back(Cat("The code has changed since the report, which is of ", then.commit, "."));
  const std::string before = ReportedHeadline(reported.result);
  if (before.empty()) {
    notes.emplace_back("It did not fail in the report.");
  } else if (!explanation.message.empty() &&
             CauseKeyOf(before) != CauseKeyOf(explanation.message)) {
    notes.push_back(Cat("In the report it failed in another way: ", before));
  }
  if (!reported.also_in.empty()) {
    notes.push_back(Cat("It also failed in ", absl::StrJoin(reported.also_in, ", "),
                        "; --step and --platform choose."));
  }
  if (reported.suite.step.hash_seed == "random")
    notes.emplace_back("PYTHONHASHSEED is `random`, so each launch had another seed.");
  const std::string seed[] = {Cat("PYTHONHASHSEED=", reported.suite.step.hash_seed)};
  const std::string changed = DescribeChangedVariables(reported.suite.run.id, seed);
  if (!changed.empty())
    notes.push_back(
        Cat("The report is of other values of ", changed, "; export those that matter."));
  return notes;
}

class Investigation {
 public:
  Investigation(const ReportedCase& reported, const CaseLauncher& launcher, double budget_seconds)
      : reported_(reported),
        launcher_(launcher),
        deadline_(start_ + absl::Seconds(budget_seconds)) {}

  absl::StatusOr<bool> TryAfter(const Predecessors& before) {
    using enum Sighting::Kind;
    const std::vector<std::string> ids = IdsAt(before, reported_);
    std::cerr << "Launch " << ++launches_ << ", "
              << (ids.empty()       ? "alone"
                  : ids.size() == 1 ? Cat("after ", PrintableName(ids.front()))
                                    : Cat("after ", Count(ids.size(), "case")))
              << ": ";
    const absl::Time launched = absl::Now();
    const absl::StatusOr<Sighting> seen = launcher_.RunAfter(ids, deadline_, signals_);
    const Sighting::Kind kind = seen.ok() ? seen->kind : kDidNotRun;
    std::cerr << (kind == kPassed   ? "passed"
                  : kind == kFailed ? "failed"
                                    : "no result")
              << " in " << Elapsed(absl::ToDoubleSeconds(absl::Now() - launched)) << '\n';
    RETURN_IF_ERROR(seen.status());
    // A case that does not run alone shows nothing; a neighbour may well keep it from running.
    if (kind == kDidNotRun && ids.empty()) return Error("the case did not run: ", seen->message);
    if (kind == kFailed) messages_[before] = seen->message;
    not_found_.insert(seen->not_found.begin(), seen->not_found.end());
    return kind == kFailed;
  }

  std::string MessageAfter(const Predecessors& before) { return messages_[before]; }
  const std::set<std::string>& not_found() const { return not_found_; }
  double seconds() const { return absl::ToDoubleSeconds(absl::Now() - start_); }

 private:
  const ReportedCase& reported_;
  const CaseLauncher& launcher_;
  const SignalRelay signals_;
  const absl::Time start_ = absl::Now();
  const absl::Time deadline_;
  int launches_ = 0;
  std::map<Predecessors, std::string> messages_;
  std::set<std::string> not_found_;
};

}  // namespace

absl::StatusOr<ExitCode> ExplainFailure(const WhyRequest& request) {
  if (!(request.budget_seconds > 0) || request.runs < 3)
    return Error("--budget takes more than 0 seconds, and --runs takes 3 or more");
  if (request.query.name.empty()) return Error("the case's name is empty; give its id");
  ASSIGN_OR_RETURN(const std::vector<Suite> report, ReadLastReport(request.out));
  ASSIGN_OR_RETURN(const ReportedCase reported, FindReportedCase(report, request.query));
  ASSIGN_OR_RETURN(const CaseLauncher launcher, CaseLauncher::Create(reported));
  const Case& result = reported.result;
  Explanation explanation{.id = TitleOf(result.id, result.classname, result.name),
                          .step = reported.suite.step.label,
                          .platform = reported.suite.step.platform,
                          .predecessor_count = reported.predecessors.size()};
  std::cerr << "Running " << PrintableName(explanation.id) << " of "
            << PrintableName(explanation.step) << " again; its process ran "
            << Count(explanation.predecessor_count, "case") << " before it.\n";
  const RunFacts now = IdentifyThisRun(request.out).facts;
  Investigation investigation(reported, launcher, request.budget_seconds);
  const Diagnosis& diagnosis = explanation.diagnosis =
      Diagnose(reported.predecessors.size(), request.runs,
               [&](const Predecessors& before) { return investigation.TryAfter(before); });
  if (absl::IsDeadlineExceeded(diagnosis.stopped) && diagnosis.launches == 0)
    return Error("the time ran out in the first launch; raise --budget");
  if (!absl::IsDeadlineExceeded(diagnosis.stopped) && diagnosis.launches == 0)
    return diagnosis.stopped;
  explanation.before = IdsAt(diagnosis.shown_after, reported);
  explanation.message = investigation.MessageAfter(diagnosis.shown_after);
  explanation.seconds = investigation.seconds();
  explanation.notes = NotesOn(explanation, reported, now, investigation.not_found());
  if (diagnosis.verdict != Diagnosis::Verdict::kNotReproduced)
    explanation.command =
        KnownSecrets().Masked(launcher.CommandFor(explanation.before, request.out));
  std::cout << (request.json ? ExplanationAsJson(explanation) : ExplanationAsText(explanation));
  const bool has_done_its_job =
      diagnosis.stopped.ok() || absl::IsDeadlineExceeded(diagnosis.stopped);
  return has_done_its_job ? ExitCode::kOk : ExitCode::kCouldNotRun;
}

}  // namespace proctor
