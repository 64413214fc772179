#include "runner/why/reported_case.h"

#include <algorithm>
#include <set>

#include "runner/aggregate/rerun_plan.h"
#include "runner/base/status.h"
#include "runner/junit/characters.h"
#include "runner/report/wording.h"
#include "runner/spec/framework.h"

namespace proctor {
namespace {

constexpr size_t kMostCasesToList = 10;

struct Match {
  const Suite* suite;
  uint32_t position;

  const Case& result() const { return suite->cases[position]; }
  std::string title() const { return TitleOf(result().id, result().classname, result().name); }
  bool has_failed() const {
    return NeedsRerun(result().outcome) || !result().earlier_attempts.empty();
  }
};

// Lower is closer; kNoMatch is none.
constexpr int kNoMatch = 3;
int DistanceOf(const Match& match, const std::string& name) {
  const std::string title = match.title();
  if (title == name) return 0;
  if (title.ends_with("::" + name) || title.ends_with("." + name) || title.ends_with("/" + name))
    return 1;
  return Contains(title, name) ? 2 : kNoMatch;
}

std::vector<Match> ClosestMatches(const std::vector<Suite>& report, const CaseQuery& query) {
  std::vector<Match> matches;
  int closest = kNoMatch - 1;
  for (const Suite& suite : report) {
    if ((!query.step.empty() && suite.step.label != query.step) ||
        (!query.platform.empty() && Lower(suite.step.platform) != Lower(query.platform)))
      continue;
    for (Match match{&suite, 0}; match.position < suite.cases.size(); ++match.position) {
      const int distance = DistanceOf(match, query.name);
      if (distance < closest) matches.clear();
      closest = std::min(closest, distance);
      if (distance == closest) matches.push_back(match);
    }
  }
  if (std::ranges::any_of(matches, &Match::has_failed))
    std::erase_if(matches, [](const Match& match) { return !match.has_failed(); });
  return matches;
}

std::string ListOfTitles(const std::vector<Match>& matches) {
  std::set<std::string> titles;
  std::string list;
  for (const Match& match : matches) {
    if (titles.insert(match.title()).second && titles.size() <= kMostCasesToList)
      Append(list, "\n  ", PrintableName(match.title()));
  }
  if (titles.size() > kMostCasesToList)
    Append(list, "\n  ... and ", WithCommas(titles.size() - kMostCasesToList), " more");
  return list;
}

// In the first process that ran it, since any later one was a retry.
std::vector<uint32_t> PositionsBefore(const Match& match) {
  for (const ProcessFacts& process : match.suite->step.processes) {
    const auto own = std::ranges::find(process.cases, match.position);
    if (own != process.cases.end()) return {process.cases.begin(), own};
  }
  // A report with no record of processes has its cases in the order in which they ran.
  std::vector<uint32_t> positions;
  for (uint32_t at = 0; at < match.position && match.suite->step.processes.empty(); ++at) {
    if (match.suite->cases[at].outcome != Outcome::kPlatformSkip) positions.push_back(at);
  }
  return positions;
}

}  // namespace

absl::StatusOr<ReportedCase> FindReportedCase(const std::vector<Suite>& report,
                                              const CaseQuery& query) {
  const std::vector<Match> matches = ClosestMatches(report, query);
  if (matches.empty()) {
    std::vector<Match> failures = ClosestMatches(report, {});
    std::erase_if(failures, [](const Match& match) { return !match.has_failed(); });
    return Error("the report has no case \"", query.name, "\"",
                 query.step.empty() ? "" : Cat(" in the step ", query.step),
                 query.platform.empty() ? "" : Cat(" on ", query.platform),
                 failures.empty() ? "" : "; these failed:", ListOfTitles(failures));
  }
  const Match& match = matches.front();
  if (std::ranges::any_of(matches,
                          [&](const Match& other) { return other.title() != match.title(); }))
    return Error("\"", query.name,
                 "\" is part of several ids; give one of them:", ListOfTitles(matches));
  const Suite& suite = *match.suite;
  ReportedCase found{{.step = suite.step, .run = suite.run}, match.result()};
  for (const Match& other : matches) {
    const StepFacts& step = other.suite->step;
    if (other.has_failed() &&
        (step.label != suite.step.label || step.platform != suite.step.platform))
      found.also_in.push_back(Cat(step.label, step.platform.empty() ? "" : " on ", step.platform));
  }
  if (ScopeOf(found.result, suite.step) != Scope::kCase ||
      FrameworkNamed(suite.step.framework)->runs_each_case_alone)
    return found;
  std::set<std::string> seen = {found.result.id};
  for (const uint32_t at : PositionsBefore(match)) {
    const Case& before = suite.cases[at];
    if (ScopeOf(before, suite.step) == Scope::kCase && seen.insert(before.id).second)
      found.predecessors.push_back(before.id);
  }
  return found;
}

}  // namespace proctor
